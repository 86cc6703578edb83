"""Paddle, from 2.3 with its NPU code built in to 3.x with a custom-device plugin."""

from __future__ import annotations

import contextlib
import io
import os
import re
from types import SimpleNamespace
from typing import Any, Callable, Iterator

import numpy as np

from .. import values
from ..adapters import (
    Distributed,
    Evaluation,
    Fallback,
    Operators,
    Profiling,
    Training,
    Transfers,
    first_visible_card,
    kernels_of,
)
from ..capture import native_output
from ..failures import SoftwareFault
from ..sentences import message
from ..values import Array
from . import op_table
from .cpp_types import CPP_DTYPES

# Fallback is silent, and the result still claims the device's place. Only this log tells of it.
# Paddle 2 logs from phi_utils for static graphs and for its legacy operators.
WATCH_ENVIRONMENT = {
    "GLOG_vmodule": "kernel_factory=3,prepared_operator=3,operator=3,phi_utils=3,memcpy=4"
}
# With this set, Paddle frees a string twice as it exits. A worker never exits that way, but the
# processes that a user's script starts do.
IMPORT_ONLY = ("GLOG_vmodule",)
_FALLBACK = re.compile(r"missing \w+ kernel: (\w+)(?:.*, (\w+)\))?.*fallback(?:ing)? to CPU")
_COPY = re.compile(r"memory::Copy (\d+) Bytes from .* to (.*)")
_FALLBACK_FLAG = "FLAGS_enable_api_kernel_fallback"
NOT_REGISTERED = re.compile(r"kernel `(\w+)` is not registered")


def import_framework() -> Any:
    import paddle

    release = tuple(int(part) for part in re.findall(r"\d+", paddle.__version__)[:2])
    if (0, 0) < release < (2, 3):  # A build from an untagged checkout has the version 0.0.0.
        raise SoftwareFault(message("probe.paddle-too-old", version=paddle.__version__))
    return paddle


def one_card_environment(device: str) -> dict[str, str]:
    names = (f"FLAGS_selected_{device}s", f"{device.upper()}_VISIBLE_DEVICES")
    return {**dict.fromkeys(names, "0"), **first_visible_card()}


def rank_environment(device: str, rank: int, ports: list[int]) -> dict[str, str]:
    master, *endpoints = (f"127.0.0.1:{port}" for port in ports)
    return {
        f"FLAGS_selected_{device}s": str(rank),
        "PADDLE_XCCL_BACKEND": device,
        "PADDLE_MASTER": master,
        "PADDLE_TRAINER_ID": str(rank),
        "PADDLE_TRAINERS_NUM": str(len(endpoints)),
        "PADDLE_TRAINER_ENDPOINTS": ",".join(endpoints),
        "PADDLE_CURRENT_ENDPOINT": endpoints[rank],
    }


class PaddleAdapter(Training, Transfers, Profiling, Distributed, Operators):
    modes = (message("probe.dynamic-graph"), message("probe.static-graph"))

    def __init__(self, paddle: Any, device: str) -> None:
        self.paddle = paddle
        self.core = (getattr(paddle, "base", None) or paddle.fluid).core
        self.built_in = bool(getattr(self.core, "is_compiled_with_npu", bool)())
        self.device = device or next(iter(self.device_types()), "")
        try:
            self._can_forbid_fallback = bool(paddle.get_flags(_FALLBACK_FLAG)[_FALLBACK_FLAG])
        except ValueError:
            self._can_forbid_fallback = False

    def abilities(self) -> list[str]:
        can_move = hasattr(self.paddle.Tensor, "to")  # Early releases have no such method.
        return [name for name in super().abilities() if name != "transfers" or can_move]

    def version(self) -> str:
        return str(self.paddle.__version__)

    def device_types(self) -> list[str]:
        if self.built_in:
            return ["npu"]
        return list(self.paddle.device.get_all_custom_device_type() or [])

    def device_count(self) -> int:
        if self.built_in:
            return int(self.core.get_npu_device_count())
        return int(self.core.get_custom_device_count(self.device))

    def kernels(self, device: str) -> dict[str, list[str]]:
        if self.built_in or not hasattr(self.core, "_get_registered_phi_kernels"):
            table = self.core._get_all_register_op_kernels()
            place = rf"(?:Place\()?{re.escape(device)}(?:Place)?\b"
            key = re.compile(rf"(?i)data_type\[(?:\w*::)*([\w<>]+?)(?:_t)?\].*place\[{place}")
        else:
            table = self.core._get_registered_phi_kernels("all")
            key = re.compile(rf"(?i)^\({re.escape(device)}, .*, (\w+)\)$")
        # The older table of kernels gives each dtype as a C++ type.
        found = {
            name: sorted({CPP_DTYPES.get(m[1], m[1]) for m in map(key.search, keys) if m})
            for name, keys in table.items()
        }
        return {name: dtypes for name, dtypes in sorted(found.items()) if dtypes}

    @contextlib.contextmanager
    def watch_fallback(self) -> Iterator[list[Fallback]]:
        calls: list[Fallback] = []
        with native_output() as lines:
            yield calls
        calls.extend(read_fallbacks(lines))

    def train_step(self, mode: str, x: Array, weight: Array) -> tuple[Array, Array, str]:
        paddle = self.paddle
        place = paddle.set_device(self.device)
        if mode == self.modes[0]:
            parameter = paddle.to_tensor(weight, stop_gradient=False)
            product = paddle.matmul(paddle.to_tensor(x), parameter)
            paddle.mean(product).backward()
            return product.numpy(), parameter.grad.numpy(), _device_of(product.place)
        paddle.enable_static()
        try:
            program = paddle.static.Program()
            with paddle.static.program_guard(program, paddle.static.Program()):
                parameter = paddle.static.data("weight", weight.shape, "float32")
                parameter.stop_gradient = False
                product = paddle.matmul(paddle.static.data("x", x.shape, "float32"), parameter)
                (gradient,) = paddle.static.gradients(paddle.mean(product), parameter)
            executor = paddle.static.Executor(place)
            results = executor.run(program, {"x": x, "weight": weight}, [product, gradient])
        finally:
            paddle.disable_static()
        return results[0], results[1], _device_of(executor.place)

    def own_check(self) -> tuple[bool, str] | None:
        if self.device != self.device_types()[0]:
            return None  # run_check() looks at the first device type only.
        checker = self.paddle.utils.install_check
        # Its second half starts a process per card; one card is all that this check is about.
        for name in ("_run_parallel", "_run_static_parallel"):
            setattr(checker, name, lambda *args, **kwargs: None)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            checker.run_check()
        match = re.search(r"works well on 1 (\w+)", printed.getvalue())
        if not match:
            return False, message("probe.run-check-nowhere")
        return match[1].lower() == self.device.lower(), message("probe.run-check", device=match[1])

    def use(self, device: str) -> None:
        self.paddle.set_device(device)

    def tensor(self, array: Array, device: str, trained: bool = False) -> Any:
        paddle = self.paddle
        if trained:  # On the device in use.
            first = paddle.nn.initializer.Assign(array)
            return paddle.create_parameter(list(array.shape), "float32", default_initializer=first)
        return paddle.to_tensor(array, place=paddle.CPUPlace() if device == "cpu" else None)

    def array(self, tensor: Any) -> Array:
        return _array_of(tensor)

    def copy(self, tensor: Any, device: str) -> Any:
        return (
            tensor.cpu() if device == "cpu" else self.paddle.to_tensor(tensor, place=f"{device}:0")
        )

    def move_in_place(self, tensor: Any) -> Any:
        return tensor.to(f"{self.device}:0")

    def layers(self) -> Any:
        paddle, functional = self.paddle, self.paddle.nn.functional

        def batch_norm(x: Any) -> Any:
            mean, variance, gain, shift = (
                paddle.full(x.shape[1:2], value) for value in (0.0, 1.0, 1.0, 0.0)
            )
            return functional.batch_norm(x, mean, variance, gain, shift, training=True)

        return SimpleNamespace(
            conv=lambda x, weight: functional.conv2d(x, weight, padding=1),
            max_pool=lambda x: functional.max_pool2d(x, 2),
            upsample=lambda x: functional.interpolate(x, scale_factor=2, mode="bilinear"),
            batch_norm=batch_norm,
            layer_norm=lambda x: functional.layer_norm(x, x.shape[-1:]),
            concat=lambda tensors: paddle.concat(tensors, 1),
            permute=paddle.transpose,
            relu=functional.relu,
            gelu=functional.gelu,
            softmax=functional.softmax,
            cross_entropy=functional.cross_entropy,
        )

    def optimiser(self, weights: list[Any]) -> Callable[[Any], None]:
        adam = self.paddle.optimizer.Adam(1e-3, parameters=weights)

        def descend(loss: Any) -> None:
            loss.backward()
            adam.step()
            adam.clear_grad()

        return descend

    def join_group(self) -> str:
        backend = os.environ["PADDLE_DISTRI_BACKEND"] = "hccl" if self.built_in else "xccl"
        self.paddle.distributed.init_parallel_env()
        return backend

    def all_reduce(self, array: Array) -> Array:
        tensor = self.paddle.to_tensor(array)
        self.paddle.distributed.all_reduce(tensor)
        return _array_of(tensor)

    def parallel_check(self) -> None:
        """What run_check() runs on each rank. Releases before 2.5 have no such function."""
        check = getattr(self.paddle.utils.install_check, "train_for_run_parallel", None)
        if check:
            check()
        else:
            layer = self.paddle.DataParallel(self.paddle.nn.Linear(4, 2))
            layer(self.paddle.ones([2, 4])).mean().backward()

    def profile(self, work: Callable[[], Any], path: str) -> None:
        module = self.paddle.profiler
        targets, more = [module.ProfilerTarget.CPU], {}
        if not self.built_in:
            targets.append(module.ProfilerTarget.CUSTOM_DEVICE)
            more["custom_device_types"] = [self.device]
        with module.Profiler(
            targets=targets, on_trace_ready=lambda done: done.export(path), **more
        ):
            work()

    def has_operator(self, name: str) -> bool:
        return hasattr(self.paddle._C_ops, name)

    def operators(self, quick: bool) -> list[str]:
        return list(op_table.QUICK if quick else op_table.OPERATORS)

    def evaluate(self, op: str, dtype: str, gradient: bool, device: str, run_as: str) -> Evaluation:
        self.paddle.set_device(device)
        evaluation = self._evaluate(op, dtype, gradient, run_as, strict=False)
        if device != "cpu" and not evaluation.fell_back and self._can_forbid_fallback:
            # A silent log is weak evidence: `native` must also survive with fallback forbidden.
            try:
                self._evaluate(op, dtype, gradient, run_as, strict=True)
            except Exception as error:
                refused = NOT_REGISTERED.search(str(error))
                if not refused:
                    raise
                evaluation.fell_back.append(refused.group(1))
        return evaluation

    def prepare(self, op: str, dtype: str, gradient: bool, run_as: str) -> Callable[[], list[Any]]:
        """Make a case's inputs, and for a gradient run the forward pass. Returns the rest."""
        paddle = self.paddle
        names: dict[str, Any] = {"paddle": paddle, "F": paddle.nn.functional}
        sources = []
        for name, (array, varies) in op_table.inputs(op, dtype).items():
            names[name] = self._tensor(array, run_as) if varies else paddle.to_tensor(array)
            if varies and gradient:
                names[name].stop_gradient = False
                sources.append(names[name])

        def forward() -> list[Any]:
            result = eval(op_table.compiled(op), names)
            return list(result) if isinstance(result, (list, tuple)) else [result]

        if not gradient:
            return forward
        ends = [tensor for tensor in forward() if not tensor.stop_gradient]
        ends = [tensor for tensor in ends if "float" in dtype_of(tensor)]
        if not ends:
            raise SoftwareFault(message("probe.no-gradient", op=op))
        seeds = [
            self._tensor(values.sample("seed", end.shape, "any", "float32"), dtype_of(end))
            for end in ends
        ]

        def backward() -> list[Any]:
            found = paddle.grad(ends, sources, seeds, allow_unused=True)
            found = [tensor for tensor in found if tensor is not None]
            if not found:
                raise SoftwareFault(message("probe.no-gradient", op=op))
            return list(found)

        return backward

    def _evaluate(
        self, op: str, dtype: str, gradient: bool, run_as: str, strict: bool
    ) -> Evaluation:
        paddle, step = self.paddle, self.prepare(op, dtype, gradient, run_as)
        if strict:
            paddle.set_flags({_FALLBACK_FLAG: False})
        try:
            with self.watch_fallback() as fell_back:
                tensors = step()
                outputs = [_array_of(tensor) for tensor in tensors]
        finally:
            if strict:
                paddle.set_flags({_FALLBACK_FLAG: True})
        # The device's place proves nothing, but the CPU's does.
        if not fell_back and all(_device_of(tensor.place) == "cpu" for tensor in tensors):
            fell_back = [Fallback(op)]
        return Evaluation(outputs, kernels_of(fell_back))

    def _tensor(self, array: Array, dtype: str) -> Any:
        """Convert on the host, so that no cast kernel becomes part of the case."""
        if dtype == "bfloat16":
            bits = np.asarray(array, "float32").view("uint32")
            return self.paddle.to_tensor(np.asarray(bits >> 16, "uint16"))
        return self.paddle.to_tensor(np.asarray(array, dtype))

    def script(self, op: str, dtype: str, gradient: bool) -> str:
        lines = [
            "import paddle",
            "import paddle.nn.functional as F",
            "",
            f"for device in ('cpu', {self.device!r}):",
            "    paddle.set_device(device)",
        ]
        sources = []
        for name, (array, varies) in op_table.inputs(op, dtype).items():
            kind = dtype if varies else array.dtype.name
            tracked = ", stop_gradient=False" if varies and gradient else ""
            lines.append(f"    {name} = paddle.to_tensor({array.tolist()}, {kind!r}{tracked})")
            sources += [name] if varies else []
        lines.append(f"    out = {op_table.OPERATORS[op]}")
        if gradient:
            lines += [
                "    ends = out if isinstance(out, (list, tuple)) else [out]",
                "    ends = [e for e in ends if paddle.is_floating_point(e) and not e.stop_gradient]",
                "    seeds = [paddle.arange(1.0, e.size + 1.0).reshape(e.shape) for e in ends]",
                "    seeds = [seed.astype(end.dtype) for seed, end in zip(seeds, ends)]",
                f"    out = paddle.grad(ends, [{', '.join(sources)}], seeds, allow_unused=True)",
            ]
        return "\n".join([*lines, "    print(device, out)", ""])


ADAPTER = PaddleAdapter


def read_fallbacks(log: list[str]) -> list[Fallback]:
    """A fallback's copies to the host follow its line, until a result is copied back."""
    calls: list[Fallback] = []
    is_open = False
    for line in log:
        fallback, copy = _FALLBACK.search(line), _COPY.search(line)
        if fallback:
            calls.append(Fallback(fallback[1], dtype=fallback[2] or ""))
            is_open = True
        elif copy and is_open:
            is_open = _device_of(copy[2]) == "cpu"
            if is_open:
                calls[-1] = calls[-1]._replace(bytes=calls[-1].bytes + int(copy[1]))
    return calls


def _device_of(place: Any) -> str:
    """The device type in `Place(npu:0)`, `NPUPlace(0)` or `CustomPlace(npu, 0)`."""
    match = re.search(r"Place\(([A-Za-z]\w*)", str(place)) or re.search(r"(\w+)Place", str(place))
    name = match.group(1) if match else str(place)
    return name.lower() if name in ("CPU", "NPU") else name


def dtype_of(tensor: Any) -> str:
    name = str(tensor.dtype).rsplit(".", 1)[-1].lower()
    return re.sub("^fp", "float", name).replace("bf16", "bfloat16")


def _array_of(tensor: Any) -> Array:
    array = np.asarray(tensor.numpy())
    if dtype_of(tensor) == "bfloat16":
        return np.asarray(array.astype("uint32") << 16, "uint32").view("float32")
    return array
