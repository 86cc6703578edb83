"""From the calls that a script made to the answer of `check`."""

import pytest

from harness.check.answer import exit_code, make_answer, no_answer
from harness.check.kernels import Registrations
from harness.check.releases import Release, known_traces, release_without, tabulate_traces
from harness.check.text import describe_answers
from harness.results.record import CellResult

pytestmark = pytest.mark.rules

AXES = {"chip": "310p", "cann": "8.5.0", "plugin": "2.9.0"}


def calls(op, outcome="fallback", count=1, size=0, where="a.py:1", **more):
    row = {"op": op, "outcome": outcome, "count": count, "bytes": size, "where": where}
    return {**row, "dtype": "float32", "construction": False, "detail": "", **more}


def answer(*rows, known=None, **more):
    run = {"ending": "finished", "error": "", "at": "", "processes": None, "framework": "2.9.1"}
    run |= {"cuda": False, "replayed": False, "steps": 0, "dispatched": 5, "output": []}
    return make_answer("id", AXES, {**run, "calls": list(rows), **more}, known or {})


def test_rejections_come_first_and_the_rest_by_cost():
    found = answer(
        calls("small", count=3, size=12),
        calls("large", size=1 << 20),
        calls("large", size=2 << 20, where="b.py:9"),
        calls("often", count=1000),
        calls("refused", "rejected", construction=True),
        calls("init", count=9999, construction=True),
        calls("doubted", "undecided"),
    )
    assert [o.op for o in found.operators] == ["refused", "often", "large", "small"]
    large = found.operators[2]
    assert (large.count, large.bytes, large.where, len(large.places)) == (2, 3 << 20, "b.py:9", 2)
    assert (found.in_construction, [o.op for o in found.undecided]) == (9999, ["doubted"])
    text = " ".join(describe_answers([found], False).split())
    assert "3 operators fall back and 1 operator is rejected (traced)" in text
    assert "large fallback 2 3 MiB b.py:9 (+1)" in text
    assert "cannot know the speed, the memory" in text[-250:]


def test_exit_codes():
    clean, broken = answer(), no_answer("id", AXES, "traced", "error", "no disk")
    failed, found = answer(ending="failed"), answer(calls("fmax"))
    groups = ([clean], [answer(calls("x", "undecided"))], [clean, failed], [failed, found])
    assert [exit_code(group) for group in (*groups, [found, broken])] == [0, 0, 3, 1, 4]


def test_warnings_name_their_lines():
    found = answer(calls("", "narrowed"), calls("", "bfloat16", where="a.py:2"))
    assert "float64 is narrowed to float32 at a.py:1" in found.warnings[0]
    assert "at a.py:2, but the 310p does not have it" in found.warnings[1]
    assert exit_code([found]) == 0


def test_paddle_is_joined_by_kernel_and_dtype():
    known = Registrations(kernels={"add": ["float32"]}, source="a list")
    rows = [calls("add", "ran", 4), calls("add", "ran", dtype="int8"), calls("erf", "ran", 2)]
    found = answer(*rows, known=known)
    assert [(o.op, o.dtypes, o.detail) for o in found.operators] == [
        ("erf", ["float32"], ""),
        ("add", ["int8"], "registered for float32 only"),
    ]
    assert (found.evidence, found.dispatched) == ("declared", 9)
    assert "declared, not traced" in describe_answers([found], False)
    assert answer(calls("", "static"), known=known).ending == "static"


def traced(plugin, cann, chip="310p", **outcomes):
    cases = [
        {"op": f"{op}_case", "dtype": "float32", "direction": "forward", "outcome": o, "calls": []}
        | ({"fell_back": [op]} if o == "fallback" else {})
        for op, o in outcomes.items()
    ]
    axes = {"chip": chip, "plugin": plugin, "cann": cann}
    trace = {"framework": "", "soc": "", "plugin": plugin, "cases": cases}
    return CellResult(id="a", target="t", axes=axes, status="traced", trace=trace)


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("fixed", Release("2.10.0", "9.0.0")),
        ("broken", Release("2.8.0", "8.3.RC1")),
        ("never", None),
        ("doubted", None),
        ("other_inputs", None),
        ("unknown", None),
    ],
)
def test_a_release_is_named_only_where_traces_show_it(op, expected):
    f, d = "fallback", "dispatched"
    cells = [
        traced("2.8.0", "8.3.RC1", fixed=f, broken=d, never=f, doubted=f, other_inputs=f),
        traced("2.9.0", "8.5.0", fixed=f, broken=f, never=f, doubted=f, other_inputs=d),
        traced("2.10.0", "9.0.0", fixed=d, broken=f, never=f, doubted="undecided", other_inputs=d),
        traced("2.10.0", "9.0.0", "910b", never=d),
    ]
    assert release_without(tabulate_traces(cells), AXES, op) == expected


def test_an_add_ons_version_is_never_named_as_a_release():
    above = traced("2.10.0", "9.0.0", fixed="dispatched")
    above.axes["plugin"] = "0.18.0"
    table = tabulate_traces([traced("2.9.0", "8.5.0", fixed="fallback"), above])
    assert release_without(table, AXES, "fixed") == Release("2.10.0", "9.0.0")


def test_the_built_in_traces_name_a_release():
    old = {"chip": "910b", "plugin": "2.9.0", "cann": "8.2.RC1"}
    assert release_without(known_traces([]), old, "unfold_backward") == Release("2.9.0", "8.5.0")
