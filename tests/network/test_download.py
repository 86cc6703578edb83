"""Large downloads: resumed, retried and checksummed."""

import hashlib
import random

import pytest

from harness import text
from harness.errors import InfrastructureError
from harness.executor.store import Store
from harness.network.download import download
from harness.network.settings import read_host_network
from harness.payload import records

DATA = random.Random(0).randbytes(1 << 20)
SUM = hashlib.sha256(DATA).hexdigest()


@pytest.fixture
def fetch(step, site, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_RETRIES", "1")
    store, network = Store(tmp_path / "cache"), read_host_network()
    return lambda sha256=SUM: store.blob(
        download(step, network, store, f"{site.url}/f.run", sha256)
    ).read_bytes()


def cutting(ranges, data=DATA, piece=1 << 18, honours_range=True):
    """A server that hangs up after each piece."""

    def answer(request):
        ranges.append(request.headers["Range"])
        start = (
            int(request.headers["Range"][6:-1]) if request.headers["Range"] and honours_range else 0
        )
        request.send_response(206 if start else 200)
        request.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        request.send_header("Content-Length", str(len(data) - start))
        request.end_headers()
        request.wfile.write(data[start : start + piece])

    return answer


def test_a_cut_download_resumes_and_shows_progress(fetch, site, step):
    ranges = []
    site.pages["/f.run"] = cutting(ranges)
    assert fetch() == DATA
    assert ranges == [None, "bytes=262144-", "bytes=524288-", "bytes=786432-"]
    assert "f.run: 1 MiB of 1 MiB (100%)" in step.log.path.read_text()
    assert (fetch(), len(ranges)) == (DATA, 4)


@pytest.mark.parametrize("earlier", [DATA, DATA[::-1]], ids=["same file", "another file"])
def test_the_next_run_goes_on_from_a_failed_one(fetch, site, earlier):
    site.pages["/f.run"] = cutting([], earlier, piece=len(DATA) // 2, honours_range=False)
    with pytest.raises(InfrastructureError, match="could not be downloaded"):
        fetch()
    ranges = []
    site.pages["/f.run"] = cutting(ranges, piece=len(DATA))
    assert fetch() == DATA
    assert ranges == ["bytes=524288-"] + [None] * (earlier != DATA)


def test_a_download_and_a_probe_mark_their_waiting_alike():
    assert text.WAITING == records.WAITING


def test_a_wrong_checksum_is_discarded(fetch, site, tmp_path):
    site.pages["/f.run"] = DATA + b"!"
    with pytest.raises(InfrastructureError, match=f"wrong checksum: .*, not {SUM}"):
        fetch()
    assert not [
        path for path in (tmp_path / "cache").rglob("*") if path.is_file() and path.stat().st_size
    ]


@pytest.mark.parametrize(("status", "requests"), [(503, 2), (404, 1)])
def test_retries_are_bounded(fetch, site, status, requests):
    site.pages["/f.run"] = status
    with pytest.raises(InfrastructureError, match=f"HTTP {status}"):
        fetch()
    assert len(site.requests) == requests
