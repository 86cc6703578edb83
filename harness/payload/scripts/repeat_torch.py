"""Repeat one case of a trace: python repeat.py OPERATOR DTYPE [SAMPLES]

OPERATOR ends in _grad for a gradient. This needs torch, torch_npu and expecttest. Run it on a card,
or without one in `cann-matrix shell --trace CELL`.
"""

import ctypes
import itertools
import os
import sys
from typing import Any

import torch
import torch_npu  # noqa: F401
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_map


def to_device(value: Any) -> Any:
    if torch.is_tensor(value):
        return value.detach().to("npu").requires_grad_(gradient and value.requires_grad)
    return "npu" if isinstance(value, (str, torch.device)) and str(value) == "cpu" else value


def needing_gradients(values: Any) -> list[Any]:
    return [v for v in tree_flatten(values)[0] if torch.is_tensor(v) and v.requires_grad]


def take_record() -> str:
    library = ctypes.CDLL("librecording.so")
    library.recording_take.restype = ctypes.c_char_p
    return ", ".join(library.recording_take().decode().splitlines())


operators = {".".join(filter(None, (op.name, op.variant_test_name))): op for op in op_db}
name, dtype_name, count = [*sys.argv[1:], "3", "", ""][:3]
gradient = name.endswith("_grad") and name[:-5] in operators
op = operators.get(name[:-5] if gradient else name)
dtype = getattr(torch, dtype_name, None)
if not op or not dtype:
    sys.exit(__doc__)
has_card = "RECORDING_SOC" not in os.environ

torch.manual_seed(0)
made = op.sample_inputs_func(op, "cpu", dtype, requires_grad=dtype.is_floating_point)
samples = list(itertools.islice(made, 100))
large = [sample for sample in samples if getattr(sample.input, "numel", lambda: 2)() >= 2]
chosen = (large or samples)[: int(count)]
for sample in large[int(count) :]:
    if all(getattr(sample.input, "ndim", 0) != getattr(own.input, "ndim", 0) for own in chosen):
        chosen.append(sample)
for sample in chosen:
    print(sample.summary())
    first, args, kwargs = given = tree_map(to_device, (sample.input, sample.args, sample.kwargs))
    if gradient:
        ends = needing_gradients(op(first, *args, **kwargs))
        seeds = [torch.ones(end.shape).to(end) for end in ends]
    if not has_card:
        take_record()
    if gradient:
        result = torch.autograd.grad(ends, needing_gradients(given), seeds, allow_unused=True)
    else:
        result = op(first, *args, **kwargs)
    print(result if has_card else f"  The recording runtime saw: {take_record() or 'nothing'}")
