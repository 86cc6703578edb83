"""The bootstrap trusts nothing that does not lead back to the archive's signature."""

import shutil

import pytest

from harness.engines.docker import debian
from harness.errors import InfrastructureError
from harness.network.settings import read_host_network
from harness.stops import UnavailableError


@pytest.fixture
def bootstrap(step):
    return lambda *mirrors: debian.bootstrap_context(
        step, read_host_network(), list(mirrors), "x86_64"
    )


def test_an_unsigned_archive_is_refused(bootstrap, site):
    site.pages["/dists/bookworm/InRelease"] = b"SHA256:\n"
    can_check = shutil.which("gpgv") and debian.KEYRING.exists()
    with pytest.raises(
        InfrastructureError, match="not signed by a Debian key" if can_check else "https"
    ):
        bootstrap(site.url)


def test_without_a_keyring_plain_http_is_never_used(bootstrap, site, monkeypatch, tmp_path):
    monkeypatch.setattr(debian, "KEYRING", tmp_path / "none")
    monkeypatch.setenv("PIP_RETRIES", "0")
    with pytest.raises(InfrastructureError, match=r"https://127.*install gpgv"):
        bootstrap(site.url)
    assert site.requests == []


def test_no_known_archive_is_not_run(bootstrap):
    with pytest.raises(UnavailableError, match="debian_mirror"):
        bootstrap()
