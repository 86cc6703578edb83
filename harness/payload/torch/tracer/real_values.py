"""Give device tensors their true values, since the recording runtime computes none.

Each operator goes to the device, for the record. The CPU then computes it, and the result is
written into the device's memory, which is host memory.
"""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_map

from ...tracing.events import Event, announced, reads_values, take
from .cpu_kernels import compute
from .host_memory import address, can_be_written, host_view, is_dense


def operator_name(operator: Any) -> str:
    return str(operator._schema.name.replace("aten::", ""))


def computes(operator: Any) -> bool:
    """False for an operator that only allocates memory, or changes how memory is read."""
    is_allocation = operator_name(operator).startswith(("empty", "new_empty"))
    return not (operator.is_view or is_allocation or torch.Tag.inplace_view in operator.tags)


def call_plugin(operator: Any, args: Sequence[Any], kwargs: Any) -> Any:
    # A mode turns this off, but the plugin's kernels may make tensors that have no data.
    with torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.ZeroTensor, False):
        return operator(*args, **kwargs)


class RealValues(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = device
        self.events: list[Event] = []
        self.doubt = ""
        """Why a value that was read may have been wrong."""

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        self.events += take()
        name = operator_name(operator)
        on_host = self.host_arguments(operator, args, kwargs) if computes(operator) else None
        try:
            result = call_plugin(operator, args, kwargs)
        except Exception:
            events = take(name)
            self.events += events
            if on_host and reads_values(events) and compute(operator, *on_host):
                self.doubt = f"{name} read values that were never computed"
            raise
        events = take(name)
        self.events += events
        if name in announced() and not any(event.kind == "call" for event in events):
            self.events.append(Event("announced", name, name))
        if on_host and any(map(self.is_on_device, tree_flatten((args, kwargs, result))[0])):
            expected = self.expect(operator, on_host)
            result = self.correct(operator, (args, kwargs), result, expected)
        take()
        return result

    def host_arguments(self, operator: Any, args: Sequence[Any], kwargs: Any) -> Any:
        """The arguments as the CPU takes them. Those that the plugin may change are copied first."""
        written = {address(t) for t in _written(operator, args, kwargs) if is_dense(t)}

        def to_host(value: Any) -> Any:
            is_written = self.is_on_device(value) and is_dense(value) and address(value) in written
            return self.on_host(value).clone() if is_written else self.on_host(value)

        return tree_map(to_host, (args, kwargs))

    def on_host(self, value: Any) -> Any:
        """One argument as the CPU takes it. A tensor keeps its memory."""
        if isinstance(value, torch.device) and value.type == self.device:
            return torch.device("cpu")
        return host_view(value) if self.is_on_device(value) and is_dense(value) else value

    def expect(self, operator: Any, on_host: Any) -> tuple[Any, Any] | None:
        """What the CPU gives, and its arguments afterwards."""
        return compute(operator, *on_host)

    def correct(self, operator: Any, given: Any, result: Any, expected: Any) -> Any:
        """Write the expected values into the result, and into the arguments that it changed."""
        if expected is None:
            self.doubt = f"the CPU has no kernel to give the values of {operator_name(operator)}"
            return result
        pairs = [
            *zip(_written(operator, *given), _written(operator, *expected[1])),
            *zip(tree_flatten(result)[0], tree_flatten(expected[0])[0]),
        ]
        for tensor, values in {id(pair[0]): pair for pair in pairs}.values():
            if is_dense(tensor) and is_dense(values):
                self._write(operator, tensor, values)
        return expected[0] if isinstance(result, (bool, int, float, complex)) else result

    def _write(self, operator: Any, tensor: Any, values: Any) -> None:
        if tensor.shape != values.shape and torch.Tag.dynamic_output_shape in operator.tags:
            tensor.resize_(values.shape)
        # The plugin may shape the results that only its own gradient kernel reads in another way.
        if tensor.shape == values.shape and can_be_written(tensor):
            (host_view(tensor) if self.is_on_device(tensor) else tensor).copy_(values)

    def is_on_device(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and value.device.type == self.device


def _written(operator: Any, args: Sequence[Any], kwargs: Any) -> list[Any]:
    """The arguments whose values the operator changes."""
    schema = operator._schema
    if not schema.is_mutable:
        return []
    given = {**dict(zip((argument.name for argument in schema.arguments), args)), **kwargs}
    names = (a.name for a in schema.arguments if a.alias_info and a.alias_info.is_write)
    return list(tree_flatten([given.get(name) for name in names])[0])
