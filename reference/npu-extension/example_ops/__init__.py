"""swiglu(gate, x) is silu(gate) * x, for tensors on the NPU."""

import torch
import torch_npu  # noqa: F401

from . import _C  # noqa: F401 - this registers the operator.

swiglu = torch.ops.example.swiglu
