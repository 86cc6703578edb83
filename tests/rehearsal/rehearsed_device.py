"""A device whose values the CPU computes, with a card's rounding and with planted faults.

$REHEARSAL_FAULTS lists KIND:OPERATOR, where KIND is wrong, stop or hang.
"""

import os
import time

import torch
from recording.torch.tracer.operators import Operators
from recording.torch.tracer.tensors import host_view, is_on_device
from recording.torch.tracer.values import TrueValues
from torch.utils._pytree import tree_map

FAULTS = {
    name: kind
    for kind, name in (fault.split(":") for fault in os.environ.get("REHEARSAL_FAULTS", "").split())
}
CONVOLUTIONS = {"convolution", "convolution_backward"}
PRODUCTS = {
    "mm",
    "bmm",
    "addmm",
    "baddbmm",
    "addbmm",
    "mv",
    "addmv",
    "dot",
    "matmul",
    "matmul_backward",
}
HALVES = (torch.float16, torch.bfloat16)
IS_OLD_CHIP = os.environ["RECORDING_SOC"].startswith(("Ascend310P", "Ascend910A"))


def with_ten_bits(value):
    """HF32 keeps float32's range, and float16's ten bits after the point."""
    return (value.contiguous().view(torch.int32) + 0x1000 & ~0x1FFF).view(torch.float32)


class Device(Operators):
    has_stopped = False

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator is torch.ops.c10d.allgather_.default:
            # The plugin gathers into a buffer, and CANN would copy from there into the list.
            (outputs,), (own,), group = args[:3]
            joined = own.new_empty(len(outputs) * own.numel())
            work = torch.ops.c10d._allgather_base_(joined, own, group)[1]
            for output, values in zip(outputs, host_view(joined).chunk(len(outputs)), strict=True):
                host_view(output).copy_(values.view(output.shape))
            return args[0], work
        if operator.namespace == "c10d":  # cann.c moves these values itself.
            return operator(*args, **kwargs or {})
        is_ours = any(map(is_on_device, args))
        fault = is_ours and FAULTS.get(operator.overloadpacket.__name__)
        self.has_stopped |= fault == "stop"
        if is_ours and self.has_stopped:
            raise RuntimeError("ACL stream synchronize failed, error code:507035")
        if fault == "hang":
            time.sleep(3600)
        return super().__torch_dispatch__(operator, types, args, kwargs)


class Rounded(TrueValues):
    def expect(self, operator, on_host):
        name = operator.overloadpacket.__name__

        def as_the_card_reads(value):
            if not isinstance(value, torch.Tensor):
                return value
            if FAULTS.get(name) == "wrong":
                return value + 1
            if value.dtype in HALVES and name in {*CONVOLUTIONS, *PRODUCTS}:
                return value.float()  # The matrix unit rounds once, at the end.
            if value.dtype == torch.float32 and IS_OLD_CHIP and name in {*CONVOLUTIONS, *PRODUCTS}:
                return value.half().float()
            if value.dtype == torch.float32 and name in CONVOLUTIONS and torch.npu.conv.allow_hf32:
                return with_ten_bits(value)
            return value

        return super().expect(operator, tree_map(as_the_card_reads, on_host))


def start():
    Device(Rounded()).__enter__()
