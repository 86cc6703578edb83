"""Logs, the store, source snapshots, and what comes out of containers."""

import io
import subprocess
import tarfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.engines.archive import extract_files
from harness.executor.excerpt import excerpt, headline
from harness.executor.log import Log
from harness.executor.store import Outcome, Store
from harness.plan.file_lists import clean_files
from harness.redaction.redactor import Redactor
from harness.stops import Stop, StopCause


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 40), st.sampled_from([0, 131_060, 200_000]))
def test_a_log_holds_no_secret_however_it_arrives(tmp_path, size, padding):
    log = Log(tmp_path / "log", Redactor(["https://me:s3cr%40t@host/simple"]), lambda _: None)
    log.write(b"." * padding)
    data = "https://me:s3cr%40t@host s3cr@t bWU6czNjckB0 昇腾\n".encode() + b"\xff\xfe end"
    for start in range(0, len(data), size):
        log.write(data[start : start + size])
    log.close()
    expected = "https://****@host **** **** 昇腾\n".encode() + b"\xff\xfe end"
    assert (tmp_path / "log").read_bytes() == b"." * padding + expected


def test_an_endless_log_keeps_its_start_and_end(tmp_path):
    log = Log(tmp_path / "log", Redactor(), lambda _: None, limit=1000)
    log.say("first")
    for _ in range(50):
        log.write(b"noise\n" * 20_000)
    log.say("last")
    log.close()
    text = (tmp_path / "log").read_text()
    assert (text[:5], text[-5:]) == ("first", "last\n")
    assert "bytes left out" in text
    assert len(text) < 2 << 20


def test_the_excerpt_is_the_first_error_not_the_last_line(tmp_path):
    lines = [
        "-- ok",
        "a.cc:1: warning: error: no",
        "\x1b[31ma.cc:2:1: error: expected ';'\x1b[0m",
        "  2 | x",
        "    ^",
    ]
    (tmp_path / "log").write_text(
        "\n".join([*lines, *["[ 50%] Building"] * 99, "make: *** Error 2"])
    )
    found = excerpt(tmp_path / "log")
    assert found == ["a.cc:2:1: error: expected ';'", "  2 | x", "    ^"]
    assert headline(found) == found[0]


@pytest.mark.parametrize("damaged", ["blobs", "stages"])
def test_a_damaged_entry_is_a_miss(tmp_path, damaged):
    store = Store(tmp_path / "cache")
    (tmp_path / "file").write_text("wheel")
    outcome = Outcome(
        stop=Stop(StopCause.SOFTWARE, "wheel"), files={"a.whl": store.add(tmp_path / "file")}
    )
    store.put("key", outcome)
    assert store.get("key") == outcome
    (path,) = (store.root / damaged).iterdir()
    path.write_text(path.read_text().replace("wheel", "whale"))
    assert store.get("key") is None


def test_a_folder_of_other_files_is_never_taken_for_the_cache(project):
    (project.cache / "downloads").mkdir(parents=True)
    (project.cache / "downloads/mine").write_text("mine")
    project.matrix("matrix: {target: reference}")
    assert "not a cache of cann-matrix" in project.cli("run", code=2).stderr
    project.cli("clean", "--all", "--engine", "local")
    assert (project.cache / "downloads/mine").read_text() == "mine"


@pytest.mark.parametrize("in_git", [False, True])
def test_a_snapshot_leaves_out_what_earlier_builds_left(project, in_git):
    kept = [".gitignore", "build/rules.cmake", "main.cc", "vendor/libgiven.so"]
    left = [
        "build/lib/old.so",
        "out/CMakeCache.txt",
        "out/x.cc",
        "a.log",
        "reports/.cann-matrix",
        "reports/r",
    ]
    for name in (*kept, *left, "matrix.yaml"):
        project.write(name, "*.log")
    if in_git:
        subprocess.run("git init -q && git add main.cc", shell=True, cwd=project.path, check=True)
    assert clean_files(project.path, [project.path / "matrix.yaml"]) == kept


def test_files_from_a_container_cannot_land_elsewhere(tmp_path):
    with tarfile.open(tmp_path / "out.tar", "w") as archive:
        link = tarfile.TarInfo("out/link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "escaped")
        archive.addfile(link)
        for name in (
            "out/good",
            "out/../escaped",
            "../escaped",
            "/escaped",
            "out/..",
            "out/link/x",
        ):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    (tmp_path / "in").mkdir()
    assert extract_files(tmp_path / "out.tar", tmp_path / "in") == [tmp_path / "in/good"]
    assert {path.name for path in tmp_path.rglob("*")} == {"out.tar", "in", "good"}
