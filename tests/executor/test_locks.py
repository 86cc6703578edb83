"""Waiting for another process's lock."""

import signal
import subprocess
import sys

import pytest

from harness import locks
from harness.errors import InfrastructureError

HOLD = """
import pathlib, sys
from harness import locks
with locks.holding(pathlib.Path(sys.argv[1]), "it"):
    print(flush=True)
    input()
"""


@pytest.fixture
def holder(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, tmp_path / "lock"], **pipes) as process:
        process.stdout.readline()
        yield process
        process.kill()


def test_a_waiter_names_the_holder_and_keeps_its_own_deadline(tmp_path, holder):
    said = []
    waiting = locks.holding(tmp_path / "lock", "the build", timeout=3, say=said.append)
    with pytest.raises(
        InfrastructureError, match=f"waited 3 s for the build, which process {holder.pid} "
    ):
        waiting.__enter__()
    assert [
        text.startswith(f"waiting for the build, which process {holder.pid} ") for text in said
    ] == [True]


def test_a_stopped_holder_is_passed_only_if_the_lock_is_optional(tmp_path, holder, monkeypatch):
    monkeypatch.setattr(locks, "STOPPED_AFTER", 0.3)
    holder.send_signal(signal.SIGSTOP)
    said = []
    with locks.holding(
        tmp_path / "lock", "the build", say=said.append, is_optional=True
    ) as is_held:
        assert (is_held, "has stopped" in said[-1]) == (False, True)
    with pytest.raises(InfrastructureError, match="has stopped while it holds the history"):
        locks.holding(tmp_path / "lock", "the history").__enter__()
