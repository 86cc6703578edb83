"""Answers that only newer Docker engines give, from a server that follows their API's changelog."""

import json
from urllib.parse import urlencode

import pytest

from harness.engines.docker.daemon import Daemon
from harness.engines.threads import may_forbid_threads

INFO = {
    "Name": "far",
    "Architecture": "x86_64",
    "NCPU": 2,
    "MemTotal": 1,
    "ServerVersion": "29.2.0",
}


@pytest.fixture
def daemon(site, monkeypatch):
    def answer(path, body):
        site.pages[path] = json.dumps(body).encode()

    monkeypatch.setenv("DOCKER_HOST", site.url.replace("http", "tcp"))
    answer("/version", {"ApiVersion": "1.53"})
    answer(
        "/v1.53/info", {**INFO, "DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]]}
    )
    return Daemon(), lambda path, body: answer(f"/v1.53{path}", body)


@pytest.mark.parametrize(
    ("usage", "size"),
    [({"ImageUsage": {"TotalSize": 7}}, 7), ({"LayersSize": 5}, 5), ({"ImageUsage": {}}, 0)],
)
def test_the_size_of_images(daemon, usage, size):
    engine, answer = daemon
    answer("/system/df", usage)
    assert engine._images_size() == size


def test_an_image_of_several_platforms_is_found_for_the_foreign_one(daemon):
    engine, answer = daemon
    answer("/images/cann/json", {"Id": "index", "Architecture": "amd64"})
    assert engine.image_id("cann", "aarch64") is None
    query = urlencode({"platform": json.dumps({"os": "linux", "architecture": "arm64"})})
    answer(f"/images/index/json?{query}", {"Id": "manifest", "Architecture": "arm64"})
    assert engine.image_id("cann", "aarch64") == "index"


def test_which_engines_may_forbid_threads():
    versions = ("1.13.1", "18.09.0", "20.10.9", "20.10.10", "20.10.24+dfsg1", "28.2.2", "4.9.3")
    assert list(map(may_forbid_threads, versions)) == [True] * 3 + [False] * 4
