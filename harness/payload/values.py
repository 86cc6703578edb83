"""Seeded inputs, and the comparison of a device's values with the CPU's."""

from __future__ import annotations

import zlib
from typing import Any, Sequence

import numpy as np

from .sentences import message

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


def difference(
    actual: Sequence[Array], expected: Sequence[Array], tolerance: float, saturates: bool = False
) -> str | None:
    """Describe the first difference, or return None when the outputs agree.

    A device that `saturates` has no infinity and no NaN, so any value will do in their places.
    """
    if len(actual) != len(expected):
        return message("probe.values.outputs", count=len(actual), expected=len(expected))
    for got, want in zip(actual, expected):
        if got.shape != want.shape:
            return message("probe.values.shape", shape=got.shape, expected=want.shape)
        if got.dtype.kind != want.dtype.kind:
            return message("probe.values.dtype", dtype=got.dtype, expected=want.dtype)
        if want.dtype.kind in "fc":
            same = _is_close(got, want, tolerance) | (saturates & ~np.isfinite(want))
        else:
            same = got == want
        wrong = np.flatnonzero(~np.asarray(same))
        if len(wrong):
            first = {"got": got.flat[wrong[0]], "expected": want.flat[wrong[0]]}
            return message("probe.values.differ", count=len(wrong), total=want.size, **first)
    return None


def _is_close(got: Array, want: Array, tolerance: float) -> Array:
    """A sum that nearly cancels keeps the rounding errors of its terms.

    So the absolute tolerance grows with the output's typical size. That is the median, since with
    the maximum one large value would hide errors in all the others.
    """
    wide = np.result_type(want.dtype, "float64")
    got, want = got.astype(wide), want.astype(wide)
    sizes = np.abs(want[np.isfinite(want) & (want != 0)])
    typical = max(float(np.median(sizes)), 1) if sizes.size else 1
    return np.isclose(got, want, rtol=tolerance, atol=tolerance * typical, equal_nan=True)


def compare(
    actual: Sequence[Array],
    references: Sequence[Sequence[Array]],
    dtype: str,
    tolerances: dict[str, float],
    float32_as_float16: bool = False,
    saturates: bool = False,
) -> tuple[str, str]:
    """`right`, `narrowed` or `wrong`, with the reason. It is enough to match one reference."""
    single = tolerances["float32"]
    if float32_as_float16:
        single = max(single, tolerances["float16"])

    def differs(tolerance: float) -> str | None:
        found = [difference(actual, _rounded(r, actual), tolerance, saturates) for r in references]
        return found[0] if all(found) else None

    wrong = differs(tolerances[dtype] if dtype in (*HALVES, "float64") else single)
    if wrong and (dtype != "float64" or differs(single)):
        return "wrong", wrong
    for got, want in zip(actual, references[0]):
        if want.dtype in ("float64", "complex128") and got.dtype != want.dtype:
            return "narrowed", message(
                "probe.values.narrowed", dtype=got.dtype, expected=want.dtype
            )
    return ("narrowed", message("probe.values.inexact", detail=wrong)) if wrong else ("right", "")


def _rounded(reference: Sequence[Array], actual: Sequence[Array]) -> Sequence[Array]:
    """A float32 value beyond float16's range is infinity in a float16 result."""
    if len(reference) != len(actual):
        return reference
    with np.errstate(over="ignore"):
        return [
            want.astype(got.dtype) if (got.dtype, want.dtype) == ("float16", "float32") else want
            for got, want in zip(actual, reference)
        ]
