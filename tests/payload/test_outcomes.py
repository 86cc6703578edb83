"""The one rule from events to an outcome, with no framework."""

import pytest

from harness.payload.outcomes import EXCEPTIONS, Event, Observation, decide, decide_case, reconcile
from harness.payload.sentences import ENGLISH

MISSING = "aclnnNew or aclnnNewGetWorkspaceSize not in libopapi.so"


def events(text, within="op", integers=False):
    parts = (f"{line} 4".split() for line in text.split(", ") if line)
    return [Event(kind, name, within, integers) for kind, name, *_ in parts]


def seen(text="", error="", within="op", before=""):
    """One operator's events, after those of the operators `before` it."""
    own = events(text, within)
    return Observation([*events(before, "earlier"), *own], error, own if error else ())


INDICES = events("to_host", "_to_copy", integers=True)
CASES = [
    ([seen()], "dispatched"),
    ([seen("to_device, call Add")], "dispatched"),
    ([seen("call Max, read, to_device, call Bincount")], "dispatched"),
    ([seen("to_host, call CTCLoss")], "dispatched"),
    ([seen("to_host"), seen("to_device")], "dispatched"),
    ([seen("to_host, to_device")], "fallback"),
    ([seen("call Cast, to_host, to_device, call Mul")], "fallback"),
    ([seen("announced")], "fallback"),
    ([seen("call Add"), seen("to_host, to_device")], "fallback"),
    ([seen(error="only float32 is supported"), seen("to_host, to_device")], "rejected"),
    # An error is in doubt only after the host has read values that were never computed.
    ([seen("read", "index out of range")], "rejected"),
    ([seen("call Max, read", "index out of range")], "undecided"),
    ([seen("call Max, read", "index out of range"), seen("to_host, to_device")], "fallback"),
    ([seen("read", "index out of range", before="call Max")], "rejected"),
    ([seen("read", "index out of range", before="uncomputed, call Drop")], "undecided"),
    ([seen("", "only float32 is supported", before="uncomputed, call Drop")], "rejected"),
    ([seen("call Copy, to_host, announced", "the matrix is singular")], "fallback"),
    ([seen("call Copy, to_host, announced", "\"qr\" not implemented for 'Half'")], "rejected"),
    ([seen("call NonZero, read", "shape mismatch", "index_put_")], "dispatched"),
    ([seen("", "only float32 is supported", "index_put_")], "rejected"),
    ([seen(error="GetOpApiFuncAddr failed")], "undecided"),
    ([seen(error="can not cast format when output is input")], "undecided"),
    ([seen(error="expected the lengths to be on cpu")], "undecided"),
    ([seen(error=MISSING)], "undecided"),
    ([seen(error=MISSING)._replace(real_operators=True)], "rejected"),
    ([seen("gap aclrtGetLinkedThing, call Add")], "undecided"),
    ([seen("gap aclrtGetLinkedThing, to_host, to_device")], "undecided"),
    ([seen("gap aclrtGetLinkedThing", "only float32 is supported")], "undecided"),
    ([seen("collective")], "undecided"),
    ([seen("packed")], "undecided"),
    # Integers are indices only beside floating-point data, and only outside a kernel.
    ([Observation([*INDICES, *events("to_device, call Gather")])], "dispatched"),
    ([Observation([*INDICES, *events("to_device", "copy_", integers=True)])], "fallback"),
    ([Observation([*events("to_host, to_device", "gcd", True), *events("call Mul")])], "fallback"),
]


@pytest.mark.parametrize(("samples", "outcome"), CASES)
def test_outcomes(samples, outcome):
    assert decide_case(samples)["outcome"] == outcome


@pytest.mark.parametrize("exception", EXCEPTIONS, ids=lambda exception: exception.reason)
def test_each_exception_decides_a_case_and_gives_its_reason(exception):
    words = max(ENGLISH[exception.reason].split("{names}"), key=len)
    outcomes = {decide(one) for samples, _ in CASES for one in samples if decide(one).detail}
    assert {outcome.name for outcome in outcomes if words in outcome.detail} == {exception.outcome}


@pytest.mark.parametrize(
    ("earlier", "plain", "watched", "outcome"),
    [
        ("", seen("to_host, call CTCLoss"), seen("to_host, to_device, announced"), "dispatched"),
        ("", seen("to_host, to_device"), seen("call Add"), "fallback"),
        ("", seen(), seen("announced"), "fallback"),
        ("", seen(error="refused"), seen("call Add"), "rejected"),
        ("", seen("call Min, read", "weights are negative"), seen("call Min, read"), "dispatched"),
        ("call Add", seen("read"), seen("read, to_host, to_device"), "fallback"),
    ],
)
def test_true_values_count_only_where_the_plain_run_read_false_ones(
    earlier, plain, watched, outcome
):
    assert decide(reconcile(events(earlier), plain, watched)).name == outcome


def test_a_rejection_says_if_other_inputs_were_accepted():
    refused = seen(error="no channels_last")
    assert decide_case([seen(), refused, seen()])["detail"] == "1 of 3 inputs: no channels_last"
    assert decide_case([refused, refused])["detail"] == "no channels_last"
