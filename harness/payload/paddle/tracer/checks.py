"""The parts of Paddle's probes that the recorded calls alone decide."""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterator

from ...sentences import message
from ...tracing.checks import run_program

if TYPE_CHECKING:
    from ...schema import Check, Options, Request

_LOAD = """
import paddle
if "npu" not in (paddle.device.get_all_custom_device_type() or []):
    raise RuntimeError("the plugin did not register the device npu")
kernels = paddle.base.core._get_registered_phi_kernels("all").values()
count = sum(any(key.startswith("(npu") for key in keys) for keys in kernels)
if count < {least}:
    raise RuntimeError(f"the plugin has {{count}} kernels, which is under `min_kernels`")
print("kernels:", count, flush=True)
"""
_RUN_CHECK = """
import paddle
if __name__ == "__main__":
    paddle.utils.run_check()
"""
_PROFILE = """
import paddle
from paddle.profiler import Profiler, ProfilerTarget
x = paddle.ones([8, 8])
with Profiler(
    targets=[ProfilerTarget.CPU, ProfilerTarget.CUSTOM_DEVICE],
    custom_device_types=["npu"],
    on_trace_ready=lambda done: done.export("trace.json"),
):
    x @ x
if "matmul" not in open("trace.json").read():
    raise RuntimeError("the profiler's trace lacks the operator that ran")
"""
_MOVE = """
import os, paddle
x = paddle.ones([16]).to("npu:0")
count = lambda: open(os.environ["RECORDING_LOG"]).read().count("asked ")
before = count()
x.to("npu:0")
print("queries:", count() - before, flush=True)
"""


def check_plugin(request: Request, options: Options) -> Iterator[Check]:
    """The first check says whether the plugin starts. `probes` has the options of those that are on."""
    probes = options["probes"]
    loaded = run_program(request, _LOAD.format(least=probes["verify"]["min_kernels"]))
    kernels = loaded.find(r"kernels: (\d+)")
    yield loaded.judge(
        "plugin", message("probe.trace.started", count=kernels and kernels[1]), kernels
    )
    if probes["verify"]["computes"]:
        run = run_program(request, _RUN_CHECK)
        one = run.find("works well on 1 npu")
        yield run.judge("verify", message("probe.trace.one-device"), one)
        if one and "multi-card" in probes:
            two = run.find("works well on 2 npu")
            yield run.judge("multi-card", message("probe.trace.two-devices"), two)
    if "lifecycle" in probes:
        opened = message("probe.trace.exit", count=len(set(loaded.named("opened"))))
        yield loaded.judge("lifecycle", opened, loaded.code == 0)
    if "profiler" in probes:
        yield _profile(request)
    if "overhead" in probes:
        yield _move(request, probes["overhead"]["max_memory_queries"])


def _profile(request: Request) -> Check:
    run = run_program(request, _PROFILE)
    if run.code == 0 and run.named("profiler") != ["start", "stop"]:
        return {"name": "profiler", "status": "skipped", "detail": message("probe.trace.host-only")}
    return run.judge("profiler", message("probe.trace.profiler"), run.code == 0)


def _move(request: Request, most: float) -> Check:
    run = run_program(request, _MOVE)
    count = run.find(r"queries: (\d+)")
    check = run.judge("overhead", message("probe.trace.queries", count=count and count[1]), count)
    return {**check, "status": "failed"} if count and int(count[1]) > most else check
