"""Waiting for another process's lock."""

import contextlib
import signal
import subprocess
import sys

import pytest

from harness import locks
from harness.errors import InfrastructureError, Interrupted
from harness.executor.store import Store

HOLD = """
import pathlib, sys
from harness import locks
from harness.executor.store import Store
locks.STOPPED_AFTER, path = float(sys.argv[2]), pathlib.Path(sys.argv[1])
with {}:
    print(flush=True)
    input()
"""


@pytest.fixture
def hold(tmp_path):
    """Start a process that stays in a `with` block."""
    with contextlib.ExitStack() as stack:

        def start(block):
            command = [sys.executable, "-c", HOLD.format(block), tmp_path, str(locks.STOPPED_AFTER)]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            stack.enter_context(process)
            stack.callback(process.kill)
            assert process.stdout.readline()
            return process

        yield start


@pytest.fixture
def holder(hold):
    return hold("locks.holding(path / 'lock', 'it')")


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


def test_waiting_can_be_cancelled(tmp_path, holder):
    def cancel():
        raise Interrupted("interrupted")

    with pytest.raises(Interrupted):
        locks.holding(tmp_path / "lock", "the build", check=cancel).__enter__()


def test_a_killed_holder_frees_the_lock(tmp_path, holder):
    holder.kill()
    holder.wait()
    with locks.holding(tmp_path / "lock", "the history", timeout=0) as is_held:
        assert is_held
    assert not list(tmp_path.glob("*.lease*"))


def test_a_stopped_holder_of_an_optional_lock_is_passed(tmp_path, hold, monkeypatch):
    monkeypatch.setattr(locks, "STOPPED_AFTER", 0.3)
    hold("locks.holding(path / 'lock', 'it', is_optional=True)").send_signal(signal.SIGSTOP)
    for _ in range(2):  # The second time, its lease is gone.
        said = []
        with locks.holding(tmp_path / "lock", "it", say=said.append, is_optional=True) as is_held:
            assert (is_held, "has stopped" in said[-1]) == (False, True)


def test_a_stopped_holder_of_any_other_lock_is_an_error(tmp_path, hold, monkeypatch):
    monkeypatch.setattr(locks, "STOPPED_AFTER", 0.1)
    hold("locks.holding(path / 'lock', 'it')").send_signal(signal.SIGSTOP)
    with pytest.raises(InfrastructureError, match="holds the history has stopped; resume it"):
        locks.holding(tmp_path / "lock", "the history").__enter__()


def test_the_cache_is_not_cleaned_until_its_last_run_has_ended(tmp_path, hold):
    (store := Store(tmp_path)).claim()
    run = hold("Store(path).using()")
    run.send_signal(signal.SIGSTOP)
    with store.using():
        pass
    with store.alone() as is_alone:
        assert not is_alone
    run.kill()
    run.wait()
    with store.alone() as is_alone:
        assert is_alone


def test_a_run_does_not_wait_for_ever_for_a_cleaner(tmp_path, hold, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE", 0)
    (store := Store(tmp_path)).claim()
    hold("Store(path).alone()")
    with pytest.raises(InfrastructureError, match="is still cleaning the cache"):
        store.using().__enter__()
