"""Give true values and gradients to a function that used an operator which only the plugin has.

Attention, dropout and recurrent layers are such functions. The whole function is computed again on
the CPU, and the result is written into the device's memory.
"""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch.utils._pytree import tree_flatten, tree_map, tree_unflatten

from .cpu_kernels import compute
from .findings import ScriptOperators
from .plugin_functions import EQUIVALENTS
from .tensors import DEVICE, device_copy, host_view, tensors_in


def splice(operators: ScriptOperators, function: Any, given: Any, result: Any) -> Any:
    """The result with true values. Raises if the CPU cannot compute the function."""
    call = _CpuCall(operators, function, given)
    inputs = list(tensors_in(given))
    with torch.no_grad():
        values = list(tensors_in(call.run(inputs)[0]))
    leaves, shape = tree_flatten(result)
    places = [n for n, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)][: len(values)]
    with torch._C._DisableTorchDispatch():
        for place, value in zip(places, values):
            tensor = leaves[place]
            if tensor.numel() == value.numel():
                operators.values.on_host(tensor).copy_(value.reshape(tensor.shape))
            else:
                leaves[place] = device_copy(value, tensor.dtype, tensor.device)
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs):
        joined = _CpuGradient.apply(call, len(inputs), *inputs, *(leaves[n] for n in places))
        for place, tensor in zip(places, joined):
            leaves[place] = tensor
    return tree_unflatten(leaves, shape)


def cpu_result(
    operators: ScriptOperators, function: Any, given: Any, keeps_integers: bool = False
) -> Any:
    """What the CPU returns, with its tensors on the device."""
    with torch.no_grad():
        result = _CpuCall(operators, function, given).run(list(tensors_in(given)))[0]

    def place(value: Any) -> Any:
        stays = not torch.is_tensor(value) or (keeps_integers and value.dtype == torch.int64)
        return value if stays else device_copy(value, value.dtype, DEVICE)

    return tree_map(place, result)


class _CpuCall:
    """A call without its tensors. It draws the same random numbers each time that it runs."""

    def __init__(self, operators: ScriptOperators, function: Any, given: Any) -> None:
        self._operators = operators
        self._function = EQUIVALENTS.get(getattr(function, "__name__", "").split(".")[0], function)
        leaves, self._shape = tree_flatten(given)
        self._leaves = [_CpuCall if torch.is_tensor(leaf) else leaf for leaf in leaves]
        self.seed = torch.get_rng_state()

    def run(self, tensors: Sequence[Any]) -> tuple[Any, list[Any]]:
        """The result, and the CPU's tensors that it was computed from."""
        on_host = self._operators.values.on_host
        with torch._C._DisableTorchDispatch():
            sources = [on_host(t).detach().requires_grad_(t.requires_grad) for t in tensors]
            rest = iter(sources)
            leaves = [next(rest) if leaf is _CpuCall else on_host(leaf) for leaf in self._leaves]
            torch.set_rng_state(self.seed)
            computed = compute(self._function, *tree_unflatten(leaves, self._shape))
        if computed is None:
            raise NotImplementedError("the CPU cannot compute this function")
        return computed[0], sources


class _CpuGradient(torch.autograd.Function):  # type: ignore[misc]
    """Gives the inputs the CPU's gradients. The plugin's gradient runs on zeros, for the record."""

    @staticmethod
    def forward(context: Any, call: _CpuCall, count: int, *tensors: Any) -> tuple[Any, ...]:
        context.call = call
        context.save_for_backward(*tensors[:count])
        return tuple(device_copy(host_view(t), t.dtype, t.device) for t in tensors[count:])

    @staticmethod
    def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
        inputs = context.saved_tensors
        with torch._C.DisableTorchFunction(), torch.random.fork_rng([]), torch.enable_grad():
            result, sources = context.call.run(inputs)
            with torch._C._DisableTorchDispatch():
                pairs = [p for p in zip(tensors_in(result), gradients) if p[0].requires_grad]
                seeds = [host_view(seed).reshape(end.shape).to(end.dtype) for end, seed in pairs]
                wanted = [source for source in sources if source.requires_grad]
                ends = [end for end, _ in pairs]
                found = iter(torch.autograd.grad(ends, wanted, seeds, allow_unused=True))
                values = [next(found) if source.requires_grad else None for source in sources]
                zeros = [device_copy(torch.zeros(g.shape), g.dtype, g.device) for g in gradients]
            own = [
                v if v is None else device_copy(v, t.dtype, t.device)
                for v, t in zip(values, inputs)
            ]
        return (None, None, *own, *zeros)
