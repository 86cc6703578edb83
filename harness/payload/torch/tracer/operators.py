"""See where the plugin sends each operator of a script, and keep the script's values true."""

from __future__ import annotations

import functools
import re
import threading
from typing import Any, Iterator, Sequence

import torch
from torch.utils._pytree import tree_map

from ...tracing.events import Event, bytes_to_host, fallbacks, may_be_our_fault, plugin_error, take
from ...tracing.guards import is_loading_data
from ...tracing.journal import Finding, Journal
from .host_memory import address, device_copy, is_dense
from .real_values import RealValues, call_plugin, computes, operator_name

DEVICE = "npu"
_COMPOSITE = "CompositeImplicitAutograd"
_KERNELS = ("PrivateUse1", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
_MOST_LINES = 1 << 18


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def dtype_name(value: Any) -> str:
    """That of the first tensor."""
    return next((str(tensor.dtype).replace("torch.", "") for tensor in tensors_in(value)), "")


@functools.lru_cache(maxsize=None)
def _has_kernel(operator: Any, *keys: str) -> bool:
    name = operator.name()
    return torch._C._dispatch_has_kernel(name) and any(
        torch._C._dispatch_has_kernel_for_dispatch_key(name, key) for key in keys
    )


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.collected: list[Finding] | None = None
        """Takes the findings in place of the journal, during a replay."""
        self.uncomputed: list[str] | None = None
        """Within a function: the operators whose results have no true values yet."""
        self.spliced: set[int] = set()
        """The nodes of the autograd graph whose gradients come from the CPU in any case."""
        self.copies: list[Event] = []
        """Copies that were operators of their own, within one function or one gradient."""
        self.node: int | None = None
        self.lines: dict[int, str] = {}
        """The user's line for each node of the autograd graph, by its number."""


class Operators(RealValues):
    def __init__(self, journal: Journal) -> None:
        super().__init__(DEVICE)
        self.journal = journal
        self.state = _ThreadState()
        self.script_uses_device = False
        self._lock = threading.RLock()  # All threads share the runtime's record.
        self._generators: dict[int, tuple[int, Any]] = {}

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        with torch._C.DisableTorchFunction():
            if self.journal.is_forked and not is_loading_data():
                self.journal.note_other_process()
            if self.journal.is_forked or not self._involves_device(args, kwargs):
                return operator(*args, **kwargs)
            if not self.script_uses_device and self.state.collected is None:
                self.script_uses_device = True
                self.journal.forget_replay()
            # In inference mode these arrive whole, and their parts are what the plugin sees.
            if _has_kernel(operator, _COMPOSITE) and not _has_kernel(operator, *_KERNELS):
                with self:
                    key = getattr(torch._C.DispatchKey, _COMPOSITE)
                    return operator._op_dk(key, *args, **kwargs)
            with self._lock:
                return self._run(operator, args, kwargs)

    def report(self, finding: Finding) -> None:
        if self.state.collected is not None:
            self.state.collected.append(finding)
            return
        node = torch._C._current_autograd_node()
        self.journal.add(finding, self.state.lines.get(node._sequence_nr(), "") if node else "")

    def remember_line(self, nodes: range) -> None:
        """A gradient is then reported at the line of its forward pass."""
        if len(self.state.lines) > _MOST_LINES:
            self.state.lines.clear()
            self.state.spliced.clear()
        self.state.lines.update(dict.fromkeys(nodes, self.journal.line()))

    def note_direct_calls(self) -> None:
        """Some of the plugin's functions call CANN themselves, with no operator that a mode sees."""
        with self._lock:
            calls = [event.name for event in take() if event.kind == "call"]
        if calls:
            self.report(Finding(calls[0], "dispatched"))
            self._note_uncomputed(calls[0])

    def report_round_trip(self, name: str, dtype: str) -> None:
        """Some of the plugin's functions copy to the host and back through ordinary operators."""
        if fallbacks(self.state.copies):
            self.report(Finding(name, "fallback", dtype, bytes_to_host(self.state.copies)))
            self.state.copies = []

    def _involves_device(self, args: Sequence[Any], kwargs: Any) -> bool:
        if any(map(self.is_on_device, tensors_in((args, kwargs)))):
            return True
        places = (value for value in (*args, *kwargs.values()) if isinstance(value, torch.device))
        return any(place.type == DEVICE for place in places)

    def _run(self, operator: Any, args: Sequence[Any], kwargs: Any) -> Any:
        name, dtype = operator_name(operator), dtype_name((args, kwargs))
        if operator.namespace == "c10d":
            return operator(*tree_map(self.on_host, args), **kwargs)
        on_host = self.host_arguments(operator, args, kwargs) if computes(operator) else None
        is_random = torch.Tag.nondeterministic_seeded in operator.tags
        seed = torch.get_rng_state() if is_random else None
        self.note_direct_calls()
        try:
            result = call_plugin(operator, args, kwargs)
        except Exception as error:
            return self._go_on_after(error, operator, (args, kwargs), on_host)
        events = take(name)
        has_called = any(event.kind == "call" for event in events)
        if fallbacks(events) or not _has_kernel(operator, _COMPOSITE, *_KERNELS):
            if events:
                self.report(Finding(name, "fallback", dtype, bytes_to_host(events)))
        else:
            is_data = any(tensor.is_floating_point() for tensor in tensors_in(args))
            self._note_copies(events, dtype, is_data)
            if has_called:
                self.report(Finding(name, "dispatched"))
        if has_called and (on_host or operator.is_view):  # Such a view is a copy.
            if seed is not None:
                torch.set_rng_state(seed)
            if isinstance(result, tuple) and len(result) == 2 and result[0] is result[1]:
                result = result[0], torch.empty_like(result[0])  # The plugin keeps no indices.
            expected = self.expect(operator, on_host or self.host_arguments(operator, args, kwargs))
            if expected and isinstance(result, tuple) and name.endswith("_backward"):
                result = tuple(_able_to_hold(operator, *pair) for pair in zip(result, expected[0]))
            elif expected:
                result = _able_to_hold(operator, result, expected[0])
            result = self.correct(operator, (args, kwargs), result, expected)
            take()
            if expected is None:
                self._note_uncomputed(name)
            else:
                _keep_cpu_forms(result, expected[0])
        return result

    def _note_uncomputed(self, name: str) -> None:
        node = torch._C._current_autograd_node()
        if self.state.uncomputed is not None:
            self.state.uncomputed.append(name)
        elif not node or node._sequence_nr() not in self.state.spliced:
            self.report(Finding(name, "uncomputed"))

    def _note_copies(self, events: list[Event], dtype: str, is_data: bool) -> None:
        """Lengths and indices are read on the host as a matter of course, so only data counts."""
        node = torch._C._current_autograd_node()
        number = node._sequence_nr() if node else None
        if number != self.state.node:
            self.state.node, self.state.copies = number, []
        kinds = ("to_host", "to_device") if is_data else ("to_device",)
        self.state.copies += [event for event in events if event.kind in kinds]
        if node and isinstance(node, torch.autograd.function.BackwardCFunction):
            return  # Python code, whose copies are its author's choice.
        if node:
            self.report_round_trip(node.name(), dtype)

    def _go_on_after(self, error: Exception, operator: Any, given: Any, on_host: Any) -> Any:
        """Report what the plugin refused and the CPU accepts, and give the CPU's result."""
        name, message = operator_name(operator), plugin_error(error)
        events = take(name)
        mixes_devices = any(t.dim() and not self.is_on_device(t) for t in tensors_in(given))
        is_misplaced = mixes_devices and "device" in message.lower()
        expected = on_host and not is_misplaced and self.expect(operator, on_host)
        if not expected:
            if "not currently supported" in message:
                self.report(Finding(name, "rejected", dtype_name(given), 0, message))
            raise error
        if bytes_to_host(events) and not _has_kernel(operator, "PrivateUse1"):
            outcome, message = "fallback", ""  # It failed on a copy that had no true values.
        elif "index_put" in name and any(event.kind == "read" for event in events):
            outcome = "dispatched"  # It counted a mask, and got a number that was never computed.
        else:
            read = any(event.kind in ("to_host", "read", "gap") for event in events)
            has_called = any(event.kind in ("call", "gap") for event in events)
            outcome = (
                "undecided" if may_be_our_fault(message) or (read and has_called) else "rejected"
            )
        self.report(Finding(name, outcome, dtype_name(given), bytes_to_host(events), message))
        originals = {id(a): b for a, b in zip(tensors_in(expected[1]), tensors_in(given))}
        target = given[1].get("device") or next(filter(self.is_on_device, tensors_in(given))).device

        def to_device(value: Any) -> Any:
            if id(value) in originals and operator._schema.is_mutable:
                return originals[id(value)]
            if not is_dense(value) or target.type != DEVICE:
                return value
            return device_copy(value, value.dtype, target)

        return self.correct(operator, given, tree_map(to_device, expected[0]), expected)

    def on_host(self, value: Any) -> Any:
        if isinstance(value, torch.Generator) and value.device.type == DEVICE:
            seed = value.initial_seed()
            if self._generators.get(value._cdata, (None,))[0] != seed:
                self._generators[value._cdata] = seed, torch.Generator("cpu").manual_seed(seed)
            return self._generators[value._cdata][1]
        if isinstance(value, str) and re.fullmatch(rf"{DEVICE}(:\d+)?", value):
            return "cpu"
        if self.is_on_device(value) and is_dense(value):
            shape, values = getattr(value.untyped_storage(), "cpu_form", (None, None))
            if shape == value.shape:
                return values
        return super().on_host(value)


def _able_to_hold(operator: Any, result: Any, values: Any) -> Any:
    """The plugin may have taken a shape from values that were never computed, or kept integers."""
    if not (is_dense(result) and is_dense(values)):
        return result
    dtype = result.dtype if torch.can_cast(values.dtype, result.dtype) else values.dtype
    if (result.shape, result.dtype) == (values.shape, dtype) or operator._schema.is_mutable:
        return result
    return torch.empty(values.shape, dtype=dtype, device=result.device)


def _keep_cpu_forms(result: Any, expected: Any) -> None:
    """The plugin saves masks and indices for its gradients in forms that the CPU cannot read."""
    pairs = list(zip(tensors_in(result), tensors_in(expected)))
    for tensor, values in pairs[1:]:
        is_narrower = tensor.dtype != values.dtype and not values.is_floating_point()
        if is_dense(tensor) and (tensor.shape != values.shape or is_narrower) and address(tensor):
            tensor.untyped_storage().cpu_form = tensor.shape, values
