"""Find device tensors, and read and write them in place. The recording runtime keeps them in host memory."""

from __future__ import annotations

import ctypes
from typing import Any, Iterator

import torch

DEVICE = "npu"


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def dtype_name(value: Any) -> str:
    """That of the first tensor."""
    return next((str(tensor.dtype).replace("torch.", "") for tensor in tensors_in(value)), "")


def is_on_device(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == DEVICE


def is_dense(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested


def address(tensor: Any) -> int:
    """Equal for tensors that share their memory."""
    return int(tensor.untyped_storage().data_ptr())


def host_view(tensor: Any) -> Any:
    """A CPU tensor on the same memory."""
    storage = tensor.untyped_storage()
    if not tensor.numel() or not storage.data_ptr():
        return torch.zeros(tensor.shape, dtype=tensor.dtype, device="cpu")
    count = storage.nbytes() // tensor.element_size()
    memory = (ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr())
    memory.owner = storage  # The view may outlive the tensor.
    flat = torch.frombuffer(memory, dtype=tensor.dtype, count=count)
    view = flat.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    view = view.conj() if tensor.is_conj() else view
    return torch._neg_view(view) if tensor.is_neg() else view


def device_copy(values: Any, dtype: Any, device: Any) -> Any:
    """A new device tensor with these values. No mode sees it being made."""
    with torch._C._DisableTorchDispatch():
        made = torch.empty(values.shape, dtype=dtype, device=device)
        host_view(made).copy_(values)
    return made


def can_be_written(tensor: Any) -> bool:
    """An expanded tensor has one place for many values."""
    return all(stride or size < 2 for stride, size in zip(tensor.stride(), tensor.shape))
