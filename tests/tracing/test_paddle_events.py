"""From the observer's events to outcomes, and from a program's end to a check. No Paddle runs."""

import pytest

from harness.payload.outcomes import Event, decide
from harness.payload.paddle.tracer import kernels
from harness.payload.tracing.checks import Run


@pytest.fixture
def outcomes(monkeypatch):
    calls = kernels.KernelCalls()

    def take(text):
        events = [Event(*line.split()) for line in text.split(",")]
        monkeypatch.setattr(kernels, "take", lambda: events)
        return [(call.name, decide(call.seen).name) for call in calls.take()]

    return take


def kernel(name, events, after=""):
    return f"enter {name}:float32, {events}, ran x, {after}leave x"


def test_a_round_trip_counts_only_within_one_kernel(outcomes):
    text = [
        "to_host 8",
        kernel("a", "to_host 64, to_device 64"),
        kernel("b", "to_host 64"),
        kernel("c", "to_device 64, call aclnnAdd"),
        kernel("d", "read 4, to_device 64", "to_host 64, to_device 64, "),
    ]
    expected = [("a", "fallback"), ("b", "dispatched"), ("c", "dispatched"), ("d", "dispatched")]
    assert outcomes(", ".join(text)) == expected


def test_an_error_is_a_rejection_unless_it_followed_a_result_that_was_never_computed(outcomes):
    error = f"error {b'no such mode'.hex()}, "
    assert outcomes(kernel("a", "read 4", error)) == [("a", "rejected")]
    assert outcomes(kernel("a", "call aclnnSum, read 4", error)) == [("a", "undecided")]


def test_a_kernel_that_is_still_running_is_not_cut_in_two(outcomes):
    assert outcomes("enter a:float32, to_host 64") == []
    assert outcomes("to_device 64, ran a, leave a") == [("a", "fallback")]


def test_a_call_outside_any_kernel_is_judged_too(outcomes):
    found = outcomes("call aclnnA, refused rule, call aclnnB, gap aclrtC")
    assert found == [("aclnnA", "rejected"), ("aclnnB", "dispatched"), ("aclrtC", "undecided")]


@pytest.mark.parametrize(
    ("code", "line", "facts", "status"),
    [
        (1, "ImportError: planted", [], "failed"),
        (1, "ImportError: libnuma.so.1: cannot open shared object file", [], "failed"),
        (1, "ImportError: planted", [["gap", "aclrtNew"]], "undecided"),
        (1, "ModuleNotFoundError: No module named 'acl'", [], "undecided"),
        (-11, "", [], "undecided"),
        (None, "", [], "undecided"),
    ],
)
def test_a_fault_that_the_runtime_may_have_caused_is_no_verdict(code, line, facts, status):
    assert Run(code, [line], facts).judge("import", "", False)["status"] == status
