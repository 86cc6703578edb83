"""Deadlines, memory, signals, and builds that misbehave."""

import os
import signal
import sys
import uuid
from pathlib import Path

import psutil
import pytest
from support import ROOT, containers_of, docker, holds, ran, wait_for, wheel_bytes

pytestmark = pytest.mark.docker

BOTH = pytest.mark.parametrize("engine", ["docker", "local"])
BUILD_LOG = "reports/cells/t-x86_64/logs/build.log"


@BOTH
def test_a_build_that_hangs_is_ended_and_is_no_verdict(scripted, engine):
    project = scripted("echo waiting; setsid sleep 98765 & sleep 98765", "timeout: {build: 6s}")
    for _ in range(2):
        cell = project.run_one("--engine", engine, code=4)
        assert "build timed out" in cell["reason"]
        assert "build" in ran(cell)
    assert "waiting" in project.log(cell, "build")
    assert not [
        p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", "98765"]
    ]


@BOTH
def test_a_build_that_takes_too_much_memory(scripted, engine):
    project = scripted(
        "python -c 'import time; x = b\"x\" * 2**30; time.sleep(60)'", "memory: 400m"
    )
    cell = project.run_one("--engine", engine, code=4)
    assert "build was killed for memory at its limit of 400 MiB" in cell["reason"]


@pytest.mark.slow
def test_an_image_that_hangs_or_cannot_be_built(scripted):
    extension = (
        '{% extends "default/Dockerfile.j2" %}{% block runtime %}RUN COMMAND\n{% endblock %}'
    )
    project = scripted("", "templates: t")
    project.write("t/Dockerfile.j2", extension.replace("COMMAND", "apt-get install no-such-thing"))
    assert "Unable to locate package no-such-thing" in project.run_one(code=4)["reason"]
    project = scripted("", "timeout: {image: 5s}, templates: t")  # The images below it now exist.
    project.write("t/Dockerfile.j2", extension.replace("COMMAND", "sleep 87654"))
    assert "runtime image timed out" in project.run_one(code=4)["reason"]
    wait_for(lambda: "87654" not in docker("ps", "-a", "--no-trunc"))


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("true", "made no wheel"),
        ('cp pure "$WHEEL_DIR/a-1.0-py3-none-any.whl"', "pure-Python wheel"),
        ("mkdir dist; cp pure dist/a-1.0-py3-none-linux_aarch64.whl", "wrong architecture"),
        ('cp arm "$WHEEL_DIR/a-1.0-py3-none-linux_x86_64.whl"', "wrong architecture: aarch64"),
        ('ln -s /etc/passwd "$WHEEL_DIR/a-1.0-py3-none-any.whl"', "made no wheel"),
        (r"printf 'a.cc:1: error: \xff\xe6\x98'; exit 3", "exit 3): a.cc:1: error: "),
    ],
)
def test_bad_builds_are_named(scripted, script, reason):
    project = scripted(script)
    (project.path / "src/pure").write_bytes(wheel_bytes("a"))
    library = bytearray(Path("/bin/true").read_bytes())
    library[18] = 183  # The ELF header's machine.
    arm = wheel_bytes("a", tag="py3-none-linux_x86_64", files={"a.so": bytes(library)})
    (project.path / "src/arm").write_bytes(arm)
    cell = project.run_one(code=1)
    assert (cell["status"], reason in cell["reason"]) == ("failed", True)


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ("yes", ""),
        pytest.param(
            "head -c 70000000 /dev/zero; while echo again; do sleep 1; done",
            "timeout: {build: 15s}",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_endless_output_is_named_and_its_log_is_bounded(scripted, script, settings):
    project = scripted(script, settings)
    assert "build was stopped for endless output" in project.run_one(code=4)["reason"]
    assert (project.path / BUILD_LOG).stat().st_size < 66 << 20


def test_a_full_disk_in_a_build_is_an_error(scripted):
    assert "the disk is full" in scripted("echo x > /dev/full").run_one(code=4)["reason"]


@pytest.mark.parametrize(
    ("how", "number"),
    [(how, number) for how in ("direct", "nox") for number in (signal.SIGINT, signal.SIGTERM)],
)
def test_a_signal_removes_containers_and_keeps_finished_cells(scripted, how, number):
    project = scripted(f"echo streaming {uuid.uuid4()}; sleep 600")
    project.matrix(
        (project.path / "matrix.yaml").read_text().replace("arch: x86", "arch: [x86, arm]")
    )
    place = ["-f", project.path / "matrix.yaml", "--out", project.path / "reports"]
    nox = [sys.executable, "-m", "nox", "-f", ROOT / "noxfile.py", "-s", "matrix", "--"]
    # As at a terminal: a background job, which the tests may be, inherits an ignored SIGINT.
    foreground = {
        "start_new_session": True,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    if how == "nox":
        process = project.start(*place, command=nox, **foreground)
    else:
        process = project.start("run", **foreground)
    wait_for(lambda: holds(project.path / BUILD_LOG, "streaming"), process)
    runner = psutil.Process(process.pid).children()[0].pid if how == "nox" else process.pid
    assert len(containers_of(runner)) == 1
    # Ctrl-C reaches the whole group; a service manager's SIGTERM only the process that it started.
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    _, err = process.communicate()
    assert process.returncode == 130, err
    assert containers_of(runner) == []
    assert list(project.saved()) == ["t-aarch64"]


@pytest.mark.alone
def test_clean_removes_a_killed_runs_container_and_spares_a_live_ones(scripted):
    project = scripted(f"echo streaming {uuid.uuid4()}; sleep 600")
    process = project.start("run")
    try:
        wait_for(lambda: holds(project.path / BUILD_LOG, "streaming"), process)
        project.cli("clean")
        assert "a run is using" in project.cli("clean", "--all", code=4).stderr
        assert len(containers_of(process.pid)) == 1
    finally:
        process.kill()
        process.communicate()
    assert "Removed 1 container," in project.cli("clean").stdout
    assert containers_of(process.pid) == []
    assert not list(project.cache.glob("scratch/*"))


def test_without_a_daemon_auto_says_that_it_goes_local(scripted, tmp_path):
    project = scripted("true")
    project.env = {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    assert project.run_one("--engine", "auto", code=1)["engine"] == "local"
    assert "Using the local engine, since no Docker daemon answers" in project.last.stderr
    assert "--engine local" in project.cli("run", "--engine", "docker", code=4).stderr
