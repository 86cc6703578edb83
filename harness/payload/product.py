"""A small matrix product, which shows whether a device computes at all."""

from __future__ import annotations

import numpy as np

from . import values
from .adapters import Adapter, Inference, Training, kernels_of
from .sentences import message
from .wording import clauses

_INFERENCE = message("probe.inference")


def modes(adapter: Adapter) -> tuple[str, ...]:
    return adapter.modes if isinstance(adapter, Training) else (_INFERENCE,)


def check_product(adapter: Adapter, mode: str) -> tuple[bool, str]:
    """A forward pass, and a backward one if the framework trains, against NumPy's values."""
    x = values.sample("x", (3, 4), "any", "float32")
    weight = values.sample("weight", (4, 2), "any", "float32")
    expected = [x @ weight]
    with adapter.watch_fallback() as fell_back:
        if isinstance(adapter, Training):
            *outputs, place = adapter.train_step(mode, x, weight)
            expected.append(x.T @ np.full((3, 2), 1 / 6, "float32"))
        else:
            assert isinstance(adapter, Inference)
            *outputs, place = adapter.multiply(x, weight)
    if place != adapter.device:
        return False, message("probe.product.wrong-device", place=place, device=adapter.device)
    # First-generation cards multiply float32 matrices in half precision.
    wrong = values.difference(outputs, expected, values.TOLERANCES["float16"])
    if wrong:
        return False, wrong
    key = "probe.product.values" if mode == _INFERENCE else "probe.product.gradient"
    names = ", ".join(kernels_of(fell_back))
    return True, clauses(
        message(key, device=place), names and message("probe.product.fell-back", names=names)
    )
