"""What the probes promise apart from any framework. tests/engine runs them on real ones."""

import ast

import numpy as np
import pytest

from harness.matrix.probe_options import DTYPES
from harness.probes import values
from harness.run.payload import probe_files


@pytest.mark.parametrize("name", probe_files())
def test_probes_are_python_37_and_import_nothing_of_the_harness(name):
    nodes = list(ast.walk(ast.parse(probe_files()[name], feature_version=(3, 7))))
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
