"""Read the kernels that ran, with their dtypes and inputs, from Paddle's verbose log."""

from __future__ import annotations

import math
import re

MODULES = "api=6,*_api*=6,dygraph_functions=6,nodes=6,*_fwd_func*=6,*_node=6,utils=6"
_RECORD = re.compile(r"(?m)^(?=[IWEF]\d{4} \d\d:\d\d:\d\d\.\d+ )")
_KEY = re.compile(r" API kernel key: \[.*, (\w+)\]")
_KERNEL = re.compile(r"\] (\w+) kernel: \{")
# A tensor's gradient is described within it, and is no input.
_TENSOR = re.compile(
    r"(Grad:\s*\[?\s*)?\{\s*Name:[^{}]*(?:\{\s*)?Type: \w+,\s*Dtype: (\w+),\s*"
    r"Place: (?!Place\(undefined)[^,]*,\s*Shape: ([\d, ]*)"
)


def records(text: str) -> list[str]:
    return [record for record in _RECORD.split(text) if record]


def kernels(log: list[str]) -> list[tuple[str, str, int]]:
    """Each call's kernel, its dtype, and the bytes of the inputs that the log describes.

    Inputs are described before the kernel, or after it and together with the outputs.
    """
    calls: list[tuple[str, str, int]] = []
    dtype, size = "", 0
    for record in log:
        key, kernel = _KEY.search(record), _KERNEL.search(record)
        if key:
            dtype = key[1]
        elif kernel:
            calls.append((kernel[1], dtype, size))
            size = 0
        elif "Input: [" in record:
            inputs, has_outputs, _ = record.partition("Output: [")
            tensors = _TENSOR.findall(inputs)
            size = sum(_bytes(kind, shape) for inner, kind, shape in tensors if not inner)
            if has_outputs:
                calls[-1:] = [(name, kind, known or size) for name, kind, known in calls[-1:]]
                size = 0
    return calls


def _bytes(dtype: str, shape: str) -> int:
    bits = re.search(r"\d+", dtype)
    return math.prod(map(int, re.findall(r"\d+", shape))) * (int(bits[0]) // 8 if bits else 1)
