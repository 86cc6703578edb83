"""PyTorch with any PrivateUse1 device, torch_npu among them. Operators come from torch's OpInfo."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from types import SimpleNamespace
from typing import Any, Callable, ContextManager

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
from ..failures import SoftwareFault
from ..sentences import message
from ..values import Array
from . import opinfo
from .fallback import watch_fallback

WATCH_ENVIRONMENT = {"TORCH_NPU_DISABLED_WARNING": "0"}


def import_framework() -> Any:
    import torch

    return torch


def one_card_environment(device: str) -> dict[str, str]:
    return first_visible_card()


def rank_environment(device: str, rank: int, ports: list[int]) -> dict[str, str]:
    return {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(ports[0]),
        "WORLD_SIZE": str(len(ports) - 1),
        "RANK": str(rank),
    }


class TorchAdapter(Training, Transfers, Profiling, Distributed, Operators):
    modes = ("eager",)

    def __init__(self, torch: Any, device: str) -> None:
        self.torch = torch
        self.device = device or next(iter(self.device_types()), "")
        self._warned: set[str] = set()

    def version(self) -> str:
        return str(self.torch.__version__)

    def device_types(self) -> list[str]:
        # Before 2.1 there was no such call, and torch_npu borrowed another dispatch key.
        name = getattr(self.torch._C, "_get_privateuse1_backend_name", lambda: "npu")()
        return [name] if hasattr(self.torch, name) else []

    def device_count(self) -> int:
        return int(getattr(self.torch, self.device).device_count())

    def kernels(self, device: str) -> dict[str, list[str]]:
        dispatcher, key = self.torch._C, "CPU" if device == "cpu" else "PrivateUse1"
        return {
            name.replace("aten::", ""): []
            for name in sorted(dispatcher._dispatch_get_all_op_names())
            if dispatcher._dispatch_has_kernel_for_dispatch_key(name, key)
        }

    def watch_fallback(self) -> ContextManager[list[Fallback]]:
        return watch_fallback(self.torch, self._warned)

    def train_step(self, mode: str, x: Array, weight: Array) -> tuple[Array, Array, str]:
        torch = self.torch
        parameter = torch.from_numpy(weight).to(self.device).requires_grad_()
        product = torch.from_numpy(x).to(self.device) @ parameter
        product.mean().backward()
        return self.array(product), self.array(parameter.grad), product.device.type

    def use(self, device: str) -> None:
        """A torch tensor always names its device."""

    def tensor(self, array: Array, device: str, trained: bool = False) -> Any:
        return self.torch.tensor(array).to(device).requires_grad_(trained)

    def copy(self, tensor: Any, device: str) -> Any:
        return tensor.to(device)

    def move_in_place(self, tensor: Any) -> Any:
        return tensor.to(f"{self.device}:0")

    def layers(self) -> Any:
        functional = self.torch.nn.functional
        return SimpleNamespace(
            conv=lambda x, weight: functional.conv2d(x, weight, padding=1),
            max_pool=lambda x: functional.max_pool2d(x, 2),
            upsample=lambda x: functional.interpolate(x, scale_factor=2, mode="bilinear"),
            batch_norm=lambda x: functional.batch_norm(x, None, None, training=True),
            layer_norm=lambda x: functional.layer_norm(x, x.shape[-1:]),
            concat=lambda tensors: self.torch.cat(tensors, 1),
            permute=lambda x, order: x.permute(order),
            relu=functional.relu,
            gelu=functional.gelu,
            softmax=lambda x: x.softmax(-1),
            cross_entropy=functional.cross_entropy,
        )

    def optimiser(self, weights: list[Any]) -> Callable[[Any], None]:
        adam = self.torch.optim.Adam(weights, 1e-3)

        def descend(loss: Any) -> None:
            loss.backward()
            adam.step()
            adam.zero_grad()

        return descend

    def join_group(self) -> str:
        distributed = self.torch.distributed
        known = getattr(distributed.Backend, "default_device_backend_map", {})
        backend = "hccl" if self.device == "npu" else known.get(self.device, "gloo")
        if hasattr(getattr(self.torch, self.device), "set_device"):
            getattr(self.torch, self.device).set_device(int(os.environ["RANK"]))
        distributed.init_process_group(backend)
        return str(backend)

    def all_reduce(self, array: Array) -> Array:
        tensor = self.tensor(array, self.device)
        self.torch.distributed.all_reduce(tensor)
        return self.array(tensor)

    def parallel_check(self) -> None:
        nn = self.torch.nn
        layer = nn.parallel.DistributedDataParallel(nn.Linear(4, 2).to(self.device))
        layer(self.torch.ones(2, 4).to(self.device)).mean().backward()

    def profile(self, work: Callable[[], Any], path: str) -> None:
        own = "torch_npu" in self.imports
        module = importlib.import_module("torch_npu.profiler") if own else self.torch.profiler
        kinds = module.ProfilerActivity
        device = kinds.NPU if own else kinds.PrivateUse1
        with module.profile(activities=[kinds.CPU, device]) as done:
            work()
        done.export_chrome_trace(path)

    def has_operator(self, name: str) -> bool:
        return any(
            hasattr(getattr(self.torch.ops, space), name.split(".")[0]) for space in ("npu", "aten")
        )

    def operators(self, quick: bool) -> list[str]:
        names = sorted(opinfo.database(), key=lambda name: bool(opinfo.RARE.match(name)))
        return [name for name in opinfo.QUICK if name in names] if quick else names

    def prepare_comparison(self, jit_compile: bool | None) -> dict[str, bool]:
        if "torch_npu" not in sys.modules:
            return {}
        npu, settings = self.torch.npu, {}
        if jit_compile is not None:
            npu.set_compile_mode(jit_compile=jit_compile)
        if hasattr(npu, "is_jit_compile_false"):
            settings["jit_compile"] = not npu.is_jit_compile_false()
        for name in ("conv", "matmul"):
            if hasattr(npu, name):
                getattr(npu, name).allow_hf32 = False
                settings[f"{name}.allow_hf32"] = getattr(npu, name).allow_hf32
        return settings

    def evaluate(self, op: str, dtype: str, gradient: bool, device: str, run_as: str) -> Evaluation:
        torch, info = self.torch, opinfo.database()[op]
        if gradient and not info.supports_autograd:
            raise SoftwareFault(message("probe.no-gradient", op=op))
        evaluation = Evaluation([], [])
        for sample in opinfo.samples(op, dtype):
            sources: list[Any] = []

            def place(value: Any, sources: list[Any] = sources) -> Any:
                if isinstance(value, (list, tuple)) and not isinstance(value, torch.Size):
                    return (list if isinstance(value, list) else tuple)(map(place, value))
                if isinstance(value, dict):
                    return {
                        k: device if k == "device" and v else place(v) for k, v in value.items()
                    }
                if value is getattr(torch, dtype):
                    return getattr(torch, run_as)
                if not isinstance(value, torch.Tensor):
                    return value
                kind = (
                    getattr(torch, run_as) if value.dtype == getattr(torch, dtype) else value.dtype
                )
                moved = value.detach().clone().to(kind).to(device)
                if gradient and value.requires_grad:
                    sources.append(moved.requires_grad_())
                return moved

            first, args, kwargs = place((sample.input, sample.args, sample.kwargs))
            ends = seeds = []
            if gradient:
                ends = [t for t in self._tensors(info(first, *args, **kwargs)) if t.requires_grad]
                seeds = [opinfo.seed(end).to(end.dtype).to(end.device) for end in ends]
            watch: Any = self.watch_fallback() if device != "cpu" else contextlib.nullcontext([])
            with watch as fell_back:
                if gradient:
                    result = torch.autograd.grad(ends, sources, seeds, allow_unused=True)
                else:
                    result = info(first, *args, **kwargs)
            tensors = self._tensors(result)
            if op.split(".")[0] in opinfo.VALUES_THEN_INDICES:
                tensors = tensors[:1]
            evaluation.outputs += map(self.array, tensors)
            evaluation.fell_back += kernels_of(fell_back)
        if not evaluation.outputs:
            raise SoftwareFault(message("probe.no-tensor", op=op))
        evaluation.fell_back = sorted(set(evaluation.fell_back))
        return evaluation

    def _tensors(self, result: Any) -> list[Any]:
        if isinstance(result, (list, tuple)):
            return [tensor for item in result for tensor in self._tensors(item)]
        if isinstance(result, (bool, int, float)):
            return [self.torch.tensor(result)]
        return [result] if isinstance(result, self.torch.Tensor) else []

    def array(self, tensor: Any) -> Array:
        tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
        tensor = tensor.to_dense() if tensor.layout != self.torch.strided else tensor
        return (tensor.float() if tensor.dtype == self.torch.bfloat16 else tensor).numpy()

    def script(self, op: str, dtype: str, gradient: bool) -> str:
        return opinfo.script(op, dtype, gradient, self.device, self.imports)


ADAPTER = TorchAdapter
