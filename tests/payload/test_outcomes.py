"""The one rule from events to an outcome, with no framework."""

import pytest

from harness.payload.outcomes import EXCEPTIONS, Event, Observation, decide, decide_case, reconcile
from harness.payload.sentences import ENGLISH
from harness.payload.tracing.limits import Argument, check_call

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
    ([seen(error="can not cast format when output is input")], "rejected"),
    ([seen("call Softmax, to_host, to_device", "can not cast format")], "rejected"),
    ([seen("call Add, refused, to_host, to_device")], "rejected"),
    ([seen("call Add, refused", "GetOpApiFuncAddr failed")], "rejected"),
    ([seen("gap aclrtGetLinkedThing, call Add, refused")], "undecided"),
    ([seen("call Add, unchecked")], "dispatched"),
    ([seen(error="expected the lengths to be on cpu")], "undecided"),
    ([seen(error="RuntimeError: Stride calculation overflowed")], "undecided"),
    ([seen("call Cat"), seen(error="numel: integer multiplication overflow")], "undecided"),
    ([seen(error="NPU out of memory. Tried to allocate more than 1EB memory.")], "undecided"),
    ([seen(error="value cannot be converted to type int without overflow")], "rejected"),
    ([seen(error=MISSING)], "undecided"),
    ([seen(error=MISSING)._replace(real_operators=True)], "rejected"),
    ([seen("gap aclrtGetLinkedThing, call Add")], "undecided"),
    ([seen("gap aclrtGetLinkedThing, to_host, to_device")], "undecided"),
    ([seen("gap aclrtGetLinkedThing", "only float32 is supported")], "undecided"),
    ([seen("call HcclAllReduce")], "dispatched"),
    ([seen("call HcclSend, peer")], "undecided"),
    ([seen("call HcclSend, refused, peer")], "rejected"),
    ([seen("peer", "Unsupported data type for HCCL process group")], "rejected"),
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
        ("", seen("call Add, refused"), seen("call Mul"), "rejected"),
        ("", seen("call Add"), seen("call Mul, refused"), "dispatched"),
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


LIMITS = {
    "chip": "310p",
    "lacks": ["bfloat16"],
    "functions": {
        "aclnnAbs": {
            "source": "abs.cpp",
            "tensors": {"1": {"name": "out", "dtypes": ["float32", "int32"], "ranks": [1, 8]}},
        },
        "aclnnNew": {"source": "new.cpp", "absent": True},
    },
}


def judged(function, *arguments):
    call = Event("call", function)
    found = check_call(call, [Argument(*text.split(":")) for text in arguments], LIMITS)
    return decide_case([Observation([call, *found])])


@pytest.mark.parametrize(
    ("function", "argument", "words"),
    [
        ("aclnnAbs", "1:int64:2", "takes float32, int32 for `out`, and not int64 (abs.cpp)"),
        ("aclnnAbs", "1:int32:9", "takes 1 to 8 dimensions for `out`, and not 9 (abs.cpp)"),
        ("aclnnAbs", "1:int32:0", "and not 0"),
        ("aclnnNew", "0:int32:1", "aclnnNew does not run on the 310p (new.cpp)"),
        ("MatMul", "0:bfloat16:2", "the 310p has no bfloat16, and MatMul was called with it"),
    ],
)
def test_a_call_that_a_rule_refuses_is_rejected_by_cann_and_cites_the_rule(
    function, argument, words
):
    case = judged(function, argument)
    assert (case["outcome"], case["by"]) == ("rejected", "cann")
    assert words in case["detail"]


def test_each_argument_meets_only_its_own_rule_and_a_function_with_none_is_named():
    assert judged("aclnnAbs", "0:int64:9", "1:float32:8", "1:other:1") == {
        "outcome": "dispatched",
        "calls": ["aclnnAbs"],
    }
    assert judged("MatMul", "0:int64:9")["unchecked"] == ["MatMul"]
    assert decide_case([seen(error="refused")])["by"] == "plugin"
