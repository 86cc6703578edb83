"""`unsupported` needs a clear answer from the index. Anything less is an `error`."""

import pytest
from support import free_port

from harness.network.mirror import VARIABLE, candidate_mirrors, chosen_mirror
from harness.network.settings import read_host_network
from harness.redaction.redactor import Redactor

MATRIX = "matrix: {target: reference, arch: arm, paddle: 3.3.1}"


@pytest.fixture
def indexed(project, site):
    project.matrix(MATRIX)
    project.env = {"PIP_INDEX_URL": f"{site.url}/simple", "PIP_RETRIES": "1"}
    site.publish("paddlepaddle-3.3.1-cp311-cp311-manylinux1_x86_64.whl", b"")
    site.publish("paddlepaddle-3.3.1-cp311-cp311-macosx_11_0_arm64.whl", b"")
    site.publish("paddlepaddle-3.2.2-cp311-cp311-manylinux2014_aarch64.whl", b"")
    site.publish("setuptools-80.0-py3-none-any.whl", b"")
    return project


def test_no_such_wheel_is_unsupported_and_cited(indexed, site):
    cell = indexed.run_one("--engine", "local", code=3)
    assert cell["status"] == "unsupported"
    assert cell["reason"] == (
        "the package index has no paddlepaddle==3.3.1 wheel for aarch64; "
        "the newest version there is 3.2.2"
    )
    assert cell["source"] == f"{site.url}/simple/paddlepaddle/"
    site.publish("paddlepaddle-3.3.1-cp311-cp311-manylinux2014_aarch64.whl", b"")
    assert indexed.run_one("--engine", "local", code=3)["status"] == "not-run"


@pytest.mark.parametrize("answer", [503, 401, 404, b"<html>Please log in</html>"], ids=str)
def test_a_broken_index_is_an_error(indexed, site, answer):
    site.pages = {"*": answer}
    assert indexed.run_one("--engine", "local", code=4)["status"] == "error"
    assert len(site.requests) == (2 if answer == 503 else 1)


def test_one_unreachable_index_among_several_is_an_error(indexed):
    indexed.env["PIP_EXTRA_INDEX_URL"] = f"http://me:hunter2@127.0.0.1:{free_port()}/simple"
    cell = indexed.run_one("--engine", "local", code=4)
    assert "Connection refused" in cell["reason"]
    assert "hunter2" not in indexed.last.stdout + indexed.last.stderr


def test_the_hosts_proxy_is_used(indexed, site):
    index = f"http://127.0.0.1:{free_port()}"
    site.pages = {index + path: page for path, page in site.pages.items()}
    indexed.env |= {
        "PIP_INDEX_URL": f"{index}/simple",
        "http_proxy": site.url,
        "no_proxy": "",
        "NO_PROXY": "",
    }
    assert indexed.run_one("--engine", "local", code=3)["status"] == "unsupported"


def test_pip_settings_reach_a_container_without_host_paths(tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text(
        "[global]\nindex-url = https://mirror.test/simple\nconstraint = /c.txt"
    )
    (tmp_path / "netrc").write_text("machine mirror.test login me password p@ss")
    block = "-----BEGIN {0}-----\nAAAA\n-----END {0}-----\n"
    (tmp_path / "ca.pem").write_text(block.format("PRIVATE KEY") + block.format("CERTIFICATE"))
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    for name, file in {
        "PIP_CONFIG_FILE": "pip.conf",
        "NETRC": "netrc",
        "PIP_CERT": "ca.pem",
        "PIP_FIND_LINKS": "none",
    }.items():
        monkeypatch.setenv(name, str(tmp_path / file))
    network = read_host_network()
    env = network.environment("/ca.crt", None, ())
    assert (env["PIP_INDEX_URL"], env["PIP_CERT"]) == (
        "https://me:p%40ss@mirror.test/simple",
        "/ca.crt",
    )
    assert not {"PIP_CONSTRAINT", "PIP_FIND_LINKS"} & set(env)
    assert network.certificates() == block.format("CERTIFICATE").encode()
    assert Redactor(network.urls).text("p@ss") == "****"


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ("deb http://m.test/debian/ bookworm main contrib\n", ["http://m.test/debian"]),
        (
            "Types: deb\nURIs: https://m.test/debian\nSuites: trixie\nComponents: main\n",
            ["https://m.test/debian"],
        ),
        (
            "# deb http://old.test/debian bookworm main\ndeb https://m.test/ubuntu/ jammy main\n",
            ["https://m.test/debian"],
        ),
        ("deb https://vendor.test/linux/debian bookworm stable\n", []),
        ("deb https://me:pw@m.test/debian bookworm main\n", []),
    ],
)
def test_the_debian_archive_comes_from_the_hosts_sources(tmp_path, monkeypatch, sources, expected):
    monkeypatch.delenv(VARIABLE, raising=False)
    (tmp_path / "apt").mkdir()
    (tmp_path / "apt/sources.list").write_text(sources)
    assert candidate_mirrors(chosen_mirror("", tmp_path), tmp_path) == expected
    assert chosen_mirror("http://set.test/d/", tmp_path) == "http://set.test/d"
