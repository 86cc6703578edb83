"""Show a script the devices of an Ascend host, note which it chooses, and run it on one device."""

from __future__ import annotations

import sys
from typing import Any, Callable

from ...tracing.journal import Finding, Journal


class Devices:
    """With its plugin installed, Paddle starts on the NPU. With no plugin, `device` is the CPU."""

    def __init__(
        self, paddle: Any, journal: Journal, before_change: Callable[[], None], device: str
    ) -> None:
        self._journal, self._before_change, self._device = journal, before_change, device
        self.chose_cpu_at: str | None = None
        """The line that made the CPU the current device, while it is that."""
        self._public = dict(vars(paddle.device))
        self._modules = [m for n, m in sys.modules.items() if n.split(".")[0] == "paddle" and m]
        for name in ("_convert_to_place", "_get_paddle_place"):
            self._replace(name, self._to_place)
        self._replace("set_device", self._set_device)
        place = paddle.CustomPlace("npu", 0) if device == "npu" else paddle.CPUPlace()
        paddle.CUDAPlace = type("Place", (), {"__new__": lambda *_: self._gpu(place)})
        paddle.Tensor.cuda = lambda tensor, *_, **__: self._gpu(tensor)
        self._on_npu: list[Any] = []
        config = paddle.inference.Config
        self._enable_npu = config.enable_custom_device
        config.enable_custom_device = lambda own, *_, **__: self._on_npu.append(own)
        config.enable_use_gpu = lambda *_, **__: None
        if device == "cpu":
            self._pretend_a_plugin(paddle)

    def prepare_predictor(self, config: Any) -> None:
        """A predictor stays on the CPU unless its configuration names the NPU."""
        if not any(own is config for own in self._on_npu):
            self._journal.add(Finding("", "predictor"), construction=False)
        if self._device == "npu":
            self._enable_npu(config, "npu", 0)

    def _pretend_a_plugin(self, paddle: Any) -> None:
        answers: dict[str, Callable[..., object]] = {
            "is_compiled_with_custom_device": lambda device_type="npu": device_type == "npu",
            "get_all_custom_device_type": lambda: ["npu"],
            "get_available_custom_device": lambda: ["npu:0"],
            "get_all_device_type": lambda: ["cpu", "npu"],
            "get_available_device": lambda: ["npu:0"],
            "get_device": lambda: "npu:0" if self.chose_cpu_at is None else "cpu",
        }
        for name, answer in answers.items():
            self._replace(name, _outside_paddle(answer))
        paddle.CustomPlace = type("Place", (), {"__new__": lambda *_: paddle.CPUPlace()})

    def _replace(self, name: str, function: Callable[..., Any]) -> None:
        """In every module that has imported it. The function gets the original first."""

        def bound(original: Any) -> Any:
            return lambda *args, **kwargs: function(original, *args, **kwargs)

        public = None if name.startswith("_") else self._public.get(name, False)
        for module in self._modules:
            if name in vars(module) and (public is None or vars(module)[name] is public):
                setattr(module, name, bound(getattr(module, name)))

    def _gpu(self, result: Any) -> Any:
        self._journal.add(Finding("", "gpu"), construction=False)
        return result

    def _to_place(self, original: Any, place: Any) -> Any:
        if isinstance(place, str) and place.lower().split(":")[0] in ("gpu", "cuda"):
            place = self._gpu(self._device)
        return original("cpu" if isinstance(place, str) and self._device == "cpu" else place)

    def _set_device(self, original: Any, device: Any) -> Any:
        if not _is_paddles(sys._getframe(2)):
            self._before_change()
            self.chose_cpu_at = self._journal.line() if "cpu" in str(device).lower() else None
            device = device if self.chose_cpu_at is None else self._device
        return original(device)


def _is_paddles(frame: Any) -> bool:
    return str(frame.f_globals.get("__name__")).split(".")[0] in ("paddle", __name__.split(".")[0])


def _outside_paddle(answer: Callable[..., object]) -> Callable[..., Any]:
    """Paddle's own code must still learn the truth, or it would call a plugin that is not there."""

    def choose(original: Any, *args: Any, **kwargs: Any) -> Any:
        return (original if _is_paddles(sys._getframe(2)) else answer)(*args, **kwargs)

    return choose
