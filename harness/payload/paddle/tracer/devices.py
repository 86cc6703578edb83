"""Show a script the devices of an Ascend host, note which it chooses, and run it on the CPU."""

from __future__ import annotations

import sys
from typing import Any, Callable

from ...tracing.journal import Finding, Journal


class Devices:
    """With its plugin installed, Paddle starts on the NPU."""

    def __init__(self, paddle: Any, journal: Journal, before_change: Callable[[], None]) -> None:
        self._journal, self._before_change = journal, before_change
        self.chose_cpu_at: str | None = None
        """The line that made the CPU the current device, while it is that."""
        self._public = dict(vars(paddle.device))
        self._modules = [m for n, m in sys.modules.items() if n.split(".")[0] == "paddle" and m]
        for name in ("_convert_to_place", "_get_paddle_place"):
            self._replace(name, self._to_place)
        self._replace("set_device", self._set_device)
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
        paddle.CUDAPlace = type("Place", (), {"__new__": lambda *_: self._gpu(paddle.CPUPlace())})
        paddle.Tensor.cuda = lambda tensor, *_, **__: self._gpu(tensor)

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
            self._gpu(place)
        return original("cpu" if isinstance(place, str) else place)

    def _set_device(self, original: Any, device: Any) -> Any:
        if not _is_paddles(sys._getframe(2)):
            self._before_change()
            self.chose_cpu_at = self._journal.line() if str(device).lower() == "cpu" else None
        return original(device)


def _is_paddles(frame: Any) -> bool:
    return str(frame.f_globals.get("__name__")).split(".")[0] in ("paddle", __name__.split(".")[0])


def _outside_paddle(answer: Callable[..., object]) -> Callable[..., Any]:
    """Paddle's own code must still learn the truth, or it would call a plugin that is not there."""

    def choose(original: Any, *args: Any, **kwargs: Any) -> Any:
        return (original if _is_paddles(sys._getframe(2)) else answer)(*args, **kwargs)

    return choose
