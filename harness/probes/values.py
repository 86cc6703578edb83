"""Seeded inputs, and the comparison of a device's values with the CPU's."""

from __future__ import annotations

import zlib
from typing import Any, Sequence

import numpy as np

Array = Any

DTYPES = ("float32", "float16", "bfloat16", "float64", "int32", "int64", "bool")
FLOATS = DTYPES[:4]
HALVES = ("float16", "bfloat16")
# Used as both the relative and the absolute tolerance.
TOLERANCES = {"float64": 1e-7, "float32": 1e-3, "float16": 1e-2, "bfloat16": 5e-2}
# The range of each kind of input, in 64ths: these are exact in every floating dtype.
_RANGES = {
    "any": (-127, 128),
    "positive": (16, 192),
    "unit": (-56, 57),
    "probability": (6, 58),
    "above-one": (72, 192),
}


def sample(name: str, shape: Sequence[int], kind: str, dtype: str) -> Array:
    """The same values on every host. They avoid zero and ties, where results are ambiguous."""
    random = np.random.RandomState(zlib.crc32(name.encode()))
    size = int(np.prod(shape))
    if dtype == "bool":
        return (random.rand(*shape) < 0.5) | (kind != "any")
    pool: Array
    if dtype in FLOATS:
        pool = np.arange(*_RANGES[kind]) / 64
        pool = pool[pool * 2 != np.round(pool * 2)]  # No kinks: integers and halves.
    else:
        pool = np.arange(-12, 13) if kind == "any" else np.arange(1, 13)
        pool = pool[pool != 0]
    chosen = random.choice(pool, size, replace=size > len(pool)).reshape(shape)
    return chosen.astype("float32" if dtype == "bfloat16" else dtype)


def difference(actual: Sequence[Array], expected: Sequence[Array], tolerance: float) -> str | None:
    """Describe the first difference, or return None when the outputs agree."""
    if len(actual) != len(expected):
        return f"{len(actual)} outputs, but the CPU gives {len(expected)}"
    for got, want in zip(actual, expected):
        if got.shape != want.shape:
            return f"shape {got.shape}, but the CPU gives {want.shape}"
        if got.dtype.kind != want.dtype.kind:
            return f"dtype {got.dtype}, but the CPU gives {want.dtype}"
        if want.dtype.kind in "fc":
            same = np.isclose(got, want, rtol=tolerance, atol=tolerance, equal_nan=True)
        else:
            same = got == want
        wrong = np.flatnonzero(~np.asarray(same))
        if len(wrong):
            first = wrong[0]
            return (
                f"{len(wrong)} of {want.size} values differ; the first is "
                f"{got.flat[first]!s} where the CPU gives {want.flat[first]!s}"
            )
    return None
