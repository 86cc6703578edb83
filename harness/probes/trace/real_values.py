"""Give device tensors their true values, since the recording runtime computes none.

Each operator goes to the device, for the record. The CPU then computes it, and the result is
written into the device's memory, which is host memory.
"""

from __future__ import annotations

import ctypes
from typing import Any, Sequence

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_map

from .events import Event, announced, reads_values, take

_HALVES = (torch.float16, torch.bfloat16)


class RealValues(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, device: str) -> None:
        super().__init__()
        self._device = device
        self.events: list[Event] = []
        self.doubt = ""
        """Why a value that was read may have been wrong."""

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        self.events += take()
        name = operator._schema.name.replace("aten::", "")
        # The copies are made first, since the plugin may change its arguments.
        on_host = None if operator.is_view else tree_map(self._to_host, (args, kwargs))
        try:
            # A mode turns this off, but the plugin's kernels may make tensors that have no data.
            with torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.ZeroTensor, False):
                result = operator(*args, **kwargs)
        except Exception:
            events = take(name)
            self.events += events
            if on_host and reads_values(events) and _computed(operator, *on_host):
                self.doubt = f"{name} read values that were never computed"
            raise
        events = take(name)
        self.events += events
        if name in announced() and not any(event.kind == "call" for event in events):
            self.events.append(Event("announced", name, name))
        given = tree_flatten((args, kwargs, result))[0]
        if on_host and any(map(self._is_on_device, given)):
            result = self._correct(name, operator, (args, kwargs), on_host, result)
        take()
        return result

    def _correct(self, name: str, operator: Any, given: Any, on_host: Any, result: Any) -> Any:
        # Cards have half-precision kernels that the CPU lacks.
        expected = _computed(operator, *on_host) or _computed(
            operator, *tree_map(_widened, on_host)
        )
        if expected is None:
            self.doubt = f"the CPU has no kernel to give the values of {name}"
            return result
        pairs = list(zip(tree_flatten(result)[0], tree_flatten(expected[0])[0]))
        if operator._schema.is_mutable:
            pairs += zip(tree_flatten(given)[0], tree_flatten(expected[1])[0])
        for tensor, values in pairs:
            if _is_dense(tensor) and _is_dense(values):
                self._write(operator, tensor, values)
        return expected[0] if isinstance(result, (bool, int, float, complex)) else result

    def _write(self, operator: Any, tensor: Any, values: Any) -> None:
        if tensor.shape != values.shape and torch.Tag.dynamic_output_shape in operator.tags:
            tensor.resize_(values.shape)
        # The plugin may shape the results that only its own gradient kernel reads in another way.
        if tensor.shape == values.shape and 0 not in _strides_that_matter(tensor):
            (_host_view(tensor) if self._is_on_device(tensor) else tensor).copy_(values)

    def _is_on_device(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and value.device.type == self._device

    def _to_host(self, value: Any) -> Any:
        if isinstance(value, torch.device) and value.type == self._device:
            return torch.device("cpu")
        if self._is_on_device(value) and _is_dense(value):
            return _host_view(value, copy=True)
        return value


def _is_dense(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout == torch.strided


def _strides_that_matter(tensor: Any) -> list[int]:
    return [stride for stride, size in zip(tensor.stride(), tensor.shape) if size > 1]


def _host_view(tensor: Any, copy: bool = False) -> Any:
    """A CPU tensor on the same memory, or on a copy of it."""
    storage = tensor.untyped_storage()
    if not tensor.numel() or not storage.data_ptr():
        return torch.zeros(tensor.shape, dtype=tensor.dtype)
    count = storage.nbytes() // tensor.element_size()
    memory = (ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr())
    flat = torch.frombuffer(bytearray(memory) if copy else memory, dtype=tensor.dtype, count=count)
    view = flat.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    return view.conj() if tensor.is_conj() else view


def _computed(operator: Any, args: Any, kwargs: Any) -> tuple[Any, Any] | None:
    """The CPU's result, and its arguments afterwards. None if the CPU cannot run the operator."""
    if operator._schema.name.endswith("_dtype_cast"):  # The plugin's own name for Tensor.to.
        return args[0].to(args[1]), (args, kwargs)
    try:
        return operator(*args, **kwargs), (args, kwargs)
    except Exception:
        return None


def _widened(value: Any) -> Any:
    is_half = isinstance(value, torch.Tensor) and value.dtype in _HALVES
    return value.float() if is_half else value
