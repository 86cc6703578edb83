"""What the probes promise apart from any framework. test_probes.py runs them on real ones."""

import ast

import numpy as np
import pytest

from harness.matrix.probe_options import DTYPES, Ops
from harness.payload import values
from harness.payload.failures import WorkerError
from harness.payload.parameters import breaks
from harness.payload.probes.ops import cases
from harness.payload.probes.ops.sweep import Sweep
from harness.pipeline.stages.payload import all_probe_code


@pytest.mark.parametrize("name", all_probe_code())
def test_probes_are_python_37_and_import_nothing_of_the_harness(name):
    nodes = list(ast.walk(ast.parse(all_probe_code()[name], feature_version=(3, 7))))
    imported = [
        alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
    ]
    imported += [
        node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level
    ]
    assert not [module for module in imported if module.split(".")[0] == "harness"]


@pytest.mark.parametrize("kind", ["any", "positive", "unit", "probability", "above-one"])
def test_inputs_are_exact_in_every_floating_dtype(kind):
    assert DTYPES == values.DTYPES
    wide = values.sample("x", (3, 4), kind, "float64")
    assert (values.sample("x", (3, 4), kind, "float16") == wide).all()
    assert not (values.sample("x", (3, 4), kind, "bfloat16").view("uint32") & 0xFFFF).any()
    assert len(set(wide.flat)) == 12


@pytest.mark.parametrize(
    ("got", "want", "message"),
    [
        ([1.0005, np.nan, np.inf], [1.0, np.nan, np.inf], None),
        ([1.0, 2.1], [1.0, 2.0], "1 of 2 values differ; the first is 2.1 where the CPU gives 2.0"),
        ([np.nan], [0.0], "1 of 1 values differ; the first is nan where the CPU gives 0.0"),
        (
            [100_001],
            [100_000],
            "1 of 1 values differ; the first is 100001 where the CPU gives 100000",
        ),
        ([[1.0]], [1.0], "shape (1, 1), but the CPU gives (1,)"),
        ([1.0], [1], "dtype float64, but the CPU gives int64"),
    ],
)
def test_difference(got, want, message):
    assert values.difference([np.array(got)], [np.array(want)], 1e-3) == message


def numbers(dtype, *items):
    return [np.array(items, dtype)]


@pytest.mark.parametrize(
    ("got", "references", "dtype", "chip", "outcome"),
    [
        (numbers("f4", 1.004), [numbers("f4", 1)], "float32", {}, "wrong"),
        (numbers("f4", 1.004), [numbers("f4", 1)], "float32", {"float32_as_float16": 1}, "right"),
        (numbers("f4", 1.1), [numbers("f4", 1)], "float32", {"float32_as_float16": 1}, "wrong"),
        (numbers("f4", 0.05, 99, 99), [numbers("f4", 0, 99, 99)], "float32", {}, "right"),
        (numbers("f4", 1.5, 1, 1e6), [numbers("f4", 1, 1, 1e6)], "float32", {}, "wrong"),
        (numbers("f2", 65504), [numbers("f2", np.inf)], "float16", {}, "wrong"),
        (numbers("f2", 65504), [numbers("f2", np.inf)], "float16", {"saturates": True}, "right"),
        (numbers("f2", 3), [numbers("f2", 2), numbers("f4", 3)], "float16", {}, "right"),
        (numbers("f2", 4), [numbers("f2", 2), numbers("f4", 3)], "float16", {}, "wrong"),
        (numbers("f4", 1), [numbers("f8", 1)], "float64", {}, "narrowed"),
        (numbers("f4", 1), [numbers("f8", 1)], "float32", {}, "narrowed"),
        (numbers("f8", 1.00001), [numbers("f8", 1)], "float64", {}, "narrowed"),
        (numbers("f4", 1.1), [numbers("f8", 1)], "float64", {}, "wrong"),
    ],
)
def test_what_a_healthy_card_may_do_differently(got, references, dtype, chip, outcome):
    assert values.compare(got, references, dtype, values.TOLERANCES, **chip)[0] == outcome


@pytest.mark.parametrize(
    ("was", "now", "broken"),
    [
        ("(a, b=1)", "(a, b=2, c=None) -> int", False),
        ("(self, a: Dict[str, int], f=<function f at 0x1>)", "(a, f='(,')", False),
        ("(a, b)", "(*args, **kwargs)", False),
        ("(a, *, b=1, c=2)", "(a, *, c=2, b=1)", False),
        ("(a, b)", "(b, a)", True),
        ("(a, b=1)", "(a, b)", True),
        ("(a, b=1)", "(a, *, b=1)", True),
        ("(a)", "(a, b)", True),
        ("(a, **more)", "(a)", True),
    ],
)
def test_which_changes_break_a_call(was, now, broken):
    assert breaks(was, now) == broken


@pytest.mark.parametrize(
    ("probes", "message"),
    [
        ("{custom: {mine: {script: absent.py}}}", "there is no file"),
        ("{custom: {mine: {timeout: 1}}}", "needs either a `script` or a `pytest`"),
        ("{custom: {ops: {pytest: src}}}", "is a built-in probe"),
        ("{api: {baseline: src/CMakeLists.txt}}", "cannot be used"),
        ("{multicard: off}", "did you mean 'multi-card'?"),
    ],
)
def test_mistakes_in_probes(mistakes, probes, message):
    (found,) = mistakes(f"matrix: {{target: reference}}\nprobes: {probes}")
    assert (found[:3], message in found) == ("2: ", True)


class Scripted:
    """A worker whose answers are given."""

    def __init__(self, *answers):
        self.answers = list(answers)

    def call(self, function, *_, **__):
        if function is cases.prepare:
            return {"settings": {}, "fault": None}
        if isinstance(answer := self.answers.pop(0), Exception):
            raise answer
        return {"outcome": answer}

    def stop(self):
        pass


@pytest.mark.parametrize(
    ("answers", "outcome"),
    [
        (["wrong", "native"], "native"),
        ([WorkerError("crash", "", "device"), "fallback"], "fallback"),
        (["wrong", "wrong"], "wrong"),
        ([WorkerError("crash", "", "device")] * 2, "crash"),
        ([WorkerError("crash", "", "cpu")] * 2, None),
    ],
)
def test_a_bad_outcome_counts_only_in_a_fresh_worker(answers, outcome):
    worker = Scripted("native", *answers)
    options = dict(Ops.model_construct(dtypes=["int32", "int64"]))
    _, second = Sweep(worker, {"import_timeout": 1}, options).cases("add")
    assert (second or {}).get("outcome") == outcome
    assert worker.answers == []
