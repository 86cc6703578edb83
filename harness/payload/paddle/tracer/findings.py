"""What a script's kernels come to: on the real plugin, or on the CPU where there is no plugin."""

from __future__ import annotations

import re
from typing import Any, Iterator

from ...outcomes import bytes_to_host, decide, names
from ...tracing.journal import Finding
from ..adapter import WATCH_ENVIRONMENT, read_fallbacks
from . import kernel_log
from .kernels import KernelCalls, observe
from .programs import kernels_in

# A call on tensors that the script put on the CPU. Paddle makes its own scalars there with `full`.
_LEFT_ON_CPU = re.compile(r"\] (?!full)(\w+) API kernel key: \[CPU,")


class OnCpu:
    """Each kernel is `ran`. The harness looks it up in the list of the plugin's kernels."""

    device, log_modules = "cpu", kernel_log.MODULES

    def __init__(self, paddle: Any) -> None:
        self._table = paddle.base.core._get_registered_phi_kernels("all")
        # Paddle itself gives the CUSTOM kernels to every plugin.
        self._on_device = {
            (name, key.rstrip(")").rpartition(" ")[2])
            for name, keys in self._table.items()
            for key in keys
            if key.startswith(("(CUSTOM", "(npu")) and "STRIDED" not in key
        }

    def since_last_time(self, log: list[str]) -> Iterator[Finding]:
        for kernel, dtype, size in kernel_log.kernels(log):
            yield self._look_up(kernel, dtype)._replace(bytes=size)

    def in_program(self, program: Any) -> Iterator[Finding]:
        for kernel, dtype in kernels_in(program.global_block()):
            if kernel in self._table:
                yield self._look_up(kernel, dtype)
            else:
                yield Finding(kernel, "undecided", dtype, detail="no kernel has this name")

    def _look_up(self, kernel: str, dtype: str) -> Finding:
        return Finding(kernel, "dispatched" if (kernel, dtype) in self._on_device else "ran", dtype)


class OnPlugin(OnCpu):
    device, log_modules = "npu", f"{WATCH_ENVIRONMENT['GLOG_vmodule']},api=6"

    def __init__(self, paddle: Any) -> None:
        super().__init__(paddle)
        observe()
        self._calls = KernelCalls()

    def since_last_time(self, log: list[str]) -> Iterator[Finding]:
        for fallback in read_fallbacks(log):
            yield Finding(fallback.kernel, "fallback", fallback.dtype, fallback.bytes)
        for name in _LEFT_ON_CPU.findall("".join(log)):
            yield Finding(name, "left")
        for name, dtype, seen in self._calls.take():
            outcome = decide(seen)
            yield Finding(
                name,
                outcome.name,
                dtype,
                bytes_to_host(seen.events),
                detail="" if outcome.name == "dispatched" else outcome.detail,
                by=outcome.by,
                unchecked=bool(names(seen.events, "unchecked")),
            )
            if names(seen.events, "uncomputed"):
                yield Finding(name, "uncomputed", dtype)

    def in_program(self, program: Any) -> Iterator[Finding]:
        """The plugin's own kernels are seen when they run."""
        for finding in super().in_program(program):
            if finding.outcome != "dispatched":
                yield finding._replace(outcome=finding.outcome.replace("ran", "fallback"))
