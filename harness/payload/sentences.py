"""The English of the probes' messages, as `str.format` templates.

A sandbox cannot read data/messages/. The Chinese of each key is in probes.yaml there.
"""

from __future__ import annotations

from typing import Sequence

from .wording import joined, sentence

ENGLISH = {
    "probe.paddle-too-old": "the probes need Paddle 2.3 or newer, but this is {version}",
    "probe.dynamic-graph": "dynamic graph",
    "probe.static-graph": "static graph",
    "probe.import": "import",
    "probe.inference": "inference",
    "probe.own-check": "own check",
    "probe.framework-check": "the framework's own check",
    "probe.parallel-check": "the framework's parallel check",
    "probe.run-check": "run_check() ran on {device}",
    "probe.run-check-nowhere": "run_check() ran on no device",
    "probe.no-gradient": "{op} has no gradient",
    "probe.no-tensor": "{op} gives no tensor",
    "probe.more": "{names} and {count} more",
    "probe.api.no-baseline": "there is no baseline, so nothing was compared; this run saved {count}"
    " signatures in api.json, which you can use as the baseline",
    "probe.api.compatible": "all {count} calls in the baseline are still compatible",
    "probe.api.removed": "removed: {names}",
    "probe.api.changed": "changed: {names}",
    "probe.custom.script": "the script",
    "probe.custom.timeout": "the test did not end within {seconds} s",
    "probe.custom.passed": "the script exited with status 0",
    "probe.custom.no-report": "pytest {ending} before it reported any test",
    "probe.custom.ended": "pytest {ending} after {count} tests",
    "probe.custom.skipped": "{count} of {total} tests were skipped: {names}",
    "probe.custom.failed": "{count} of {total} tests failed: {names}",
    "probe.custom.no-test-passed": "no test passed",
    "probe.custom.none-passed": "none of the {total} tests passed",
    "probe.custom.tests-passed": "{count} of {total} tests passed",
    "probe.bug": "the probe itself broke ({detail}); please report this to cann-matrix",
    "probe.deadline": "the probe reached its deadline; raise its `deadline` if this host is slow",
    "probe.similar-work": "{detail}, though similar work took {seconds} s",
    "probe.timed-out": "timed out: {detail}",
    "probe.timed-out-in": "timed out in {phase}: {detail}",
    "probe.hung-or-slow": "either it hung or this host is too slow, so raise the probe's `timeout` "
    "to find out which",
    "probe.link.absent": "no installed library has {count} of the aclnn functions that the wheel "
    "can call ({names}); an operator that needs one uses an older kernel, or raises an error",
    "probe.link.no-kernels": "the kernels or ops package for the {chip} is missing: this CANN has "
    "kernels {others}",
    "probe.link.other-chips": "only for {chips}",
    "probe.link.no-chip": "for no chip",
    "probe.link.dependency-lacks": "{library}: a library that it needs lacks {names}",
    "probe.link.optional-lacks": "{library}: it is loaded only on demand, and lacks {names}",
    "probe.lifecycle.slow-import": "the import takes {seconds} s, which is over the limit of "
    "{limit} s",
    "probe.lifecycle.slow-exit": "a process that only imports the framework takes {seconds} s "
    "longer to exit for each extra card, which is over the limit of {limit} s",
    "probe.lifecycle.times": "the import takes {start} s, the exit takes {end} s, and the first "
    "operator takes {first} s",
    "probe.lifecycle.opens": "the import alone opens {count} of {total} cards",
    "probe.lifecycle.computing": "a process that ran one operator",
    "probe.lifecycle.importing": "a process that only imported the framework",
    "probe.lifecycle.timeout": "{process} did not end within {seconds} s",
    "probe.lifecycle.exiting": "{detail}, while it was exiting",
    "probe.multi-card.one-card": "only one card is visible",
    "probe.multi-card.rank": "rank {rank} of {count}, in {phase}: {detail}",
    "probe.multi-card.all-reduce": "all-reduce on rank {rank}: {detail}",
    "probe.multi-card.slow": "a rank took {seconds} s to start, which is over the limit of {limit} "
    "s",
    "probe.multi-card.passed": "{count} cards gave the correct all-reduce result with {backend}; "
    "the slowest rank started in {seconds} s",
    "probe.multi-card.element": "element {index} of {size} is {got}, not {want}",
    "probe.ops.stopped": "the sweep could not continue: {detail}",
    "probe.ops.native": "{count}/{total} native",
    "probe.ops.native-so-far": "{count}/{total} native in the first {done} of {chosen} operators",
    "probe.ops.example": "for example, {case}: {detail}",
    "probe.ops.stopped-after": "stopped after {count} cases: {reason}",
    "probe.ops.no-case": "no case ran, since {reason}; check `only`, `skip` and `dtypes`",
    "probe.ops.none-on-cpu": "the CPU could run none of the {count} cases",
    "probe.ops.none-chosen": "none was chosen",
    "probe.ops.partial": "only {done} of {chosen} operators are covered so far; run again to "
    "continue, or raise `budget`",
    "probe.ops.too-few": "below the required {percent}% native",
    "probe.ops.wrong": "wrong: {names}",
    "probe.ops.crash": "crash: {names}",
    "probe.ops.timeout": "timeout: {names} (the CPU finished quickly, so the device hung or the "
    "compilation is slow)",
    "probe.ops.device-stopped": "the device stopped working after {error}",
    "probe.ops.product-fails": "a small matrix product fails: {fault}",
    "probe.ops.device-broken": "the device does not work in a new process ({fault}); check it with "
    "`npu-smi info`, and reset it",
    "probe.ops.unknown": "there is no operator {name}",
    "probe.ops.did-you-mean": "did you mean {other}?",
    "probe.overhead.queries": "a .to() that moves nothing queries free memory ({functions}, {count}"
    " per call)",
    "probe.overhead.slow": "a .to() that moves nothing takes {ratio} times as long as a small "
    "operator, which is over the limit of {limit}",
    "probe.overhead.ratios": "a .to() that moves nothing takes {noop_to} times as long as a small "
    "operator, a copy to the device takes {copy_in} times as long, and a copy to the host takes "
    "{copy_out} times as long",
    "probe.product.wrong-device": "ran on {place}, not on {device}",
    "probe.product.values": "the values on {device} are correct",
    "probe.product.gradient": "the values and the gradient on {device} are correct",
    "probe.product.fell-back": "these kernels fell back to the CPU: {names}",
    "probe.profiler.in-use": "another process holds {segment}",
    "probe.profiler.skipped": "{check} was skipped, since {reason}",
    "probe.profiler.no-check": "no check applies",
    "probe.profiler.no-trace": "the profiler wrote no trace",
    "probe.profiler.incomplete": "the trace is incomplete; the profiler's messages in the log say "
    "why",
    "probe.profiler.no-operator": "the trace has {count} events, but none of them is for the "
    "operator that ran",
    "probe.profiler.passed": "the trace has {count} events, {kernels} of them from the device",
    "probe.profiler.no-device": "the trace has {count} events, and none from the device; check that"
    " CANN's msprof runs",
    "probe.profiler.host-only": "the trace has {count} events, but none from the device, so it "
    "shows only what the host did",
    "probe.profiler.init": "init writes its configuration",
    "probe.profiler.no-configuration": "no profiler_config.json was written",
    "probe.profiler.step": "step counts",
    "probe.profiler.wrong-count": "two steps were counted as {count}",
    "probe.profiler.no-start": "this release has no start()",
    "probe.profiler.not-started": "no profiler was started",
    "probe.profiler.replaced": "a repeated start replaced the running profiler",
    "probe.profiler.start": "start collects the device's data, and a repeated start is ignored",
    "probe.profiler.nothing": "the profiler collected nothing from the device",
    "probe.profiler.no-set-state": "this release has no set_state()",
    "probe.profiler.set-state": "set_state resumes the count, and ignores a negative one",
    "probe.profiler.wrong-state": "setting 7 and then -1 left the count at {first} and then "
    "{second}",
    "probe.trace.no-case": "no case ran; check `only`, `skip` and `dtypes`",
    "probe.trace.hang": "it did not end",
    "probe.trace.loaded": "{names} loaded",
    "probe.trace.started": "the plugin started, with {count} kernels",
    "probe.trace.one-device": "run_check() ran to its end on one device",
    "probe.trace.two-devices": "run_check() ran to its end on two devices",
    "probe.trace.exit": "a process that only imports Paddle opens {count} of 2 devices, and exits",
    "probe.trace.profiler": "the plugin starts and stops CANN's profiler, and a trace is written",
    "probe.trace.host-only": "the plugin does not use CANN's profiler",
    "probe.trace.queries": "queries of the free memory in a `.to` that moves nothing: {count}",
    "probe.trace.no-input": "no input can be made for `{name}`, whose type is {kind}",
    "probe.trace.made-up": "it refused the input that was made from its schema",
    "probe.trace.dispatched": "{count}/{total} dispatched",
    "probe.limit.chip": "the {chip} has no {dtype}, and {function} was called with it (the "
    "chip's dtypes in the catalog)",
    "probe.limit.absent": "{function} does not run on the {chip} ({source})",
    "probe.limit.dtype": "on the {chip}, {function} takes {dtypes} for `{name}`, and not "
    "{dtype} ({source})",
    "probe.limit.rank": "on the {chip}, {function} takes {least} to {most} dimensions for "
    "`{name}`, and not {rank} ({source})",
    "probe.vllm.left-out": "the module {name} is not installed beside the recording runtime",
    "probe.vllm.version": "another installation may have another version of {name}",
    "probe.vllm.stand-in": "the error involves a stand-in for CANN, Triton or the model's files",
    "probe.vllm.other-build": "the wheel has the operators of another chip",
    "probe.vllm.values": "vLLM had read values from the device, and none of them was computed",
    "probe.vllm.other-ranks": "pipeline and data parallel serving give each rank other work, "
    "and only one rank can be run",
    "probe.vllm.started": "vLLM {version} started a tiny model in {dtype}",
    "probe.vllm.generated": "two requests ran to their end; no token was computed",
    "probe.vllm.graphs": "vLLM also compiled and captured its graphs, and finished the requests",
    "probe.vllm.triton": "Triton kernels are only recorded, and are never compiled",
    "probe.vllm.not-imported": "vLLM could not be imported: {error}",
    "probe.vllm.stopped": "vLLM stopped with {error}",
    "probe.vllm.no-result": "vLLM's process left no result",
    "probe.vllm.unfinished": "the requests did not finish",
    "probe.exception.gap": "the recording runtime does not implement {names}",
    "probe.exception.peer": "another rank does different work here, and only rank 0 was run; "
    "zeros stand for any data that it would send",
    "probe.exception.packed": "a packed sequence cannot be traced, "
    "so the plugin did not see this layer",
    "probe.exception.missed": "the plugin missed a function that a real CANN may have",
    "probe.exception.moved": "the trace may have moved an argument that belongs on the host",
    "probe.exception.unset-size": "the plugin used an impossible size, probably from memory that it "
    "never set, so this may also fail on a card",
    "probe.exception.mask": "the plugin only counted a mask, and got a number that was never computed",
    "probe.exception.own-values": "{names} read values that were never computed",
    "probe.exception.earlier-values": "the values of {names} were never computed",
    "probe.exception.indices": "only lengths or indices went to the host, which reads them in any case",
    "probe.ranks.devices": "it starts {ranks} ranks, but ASCEND_RT_VISIBLE_DEVICES={devices} "
    "leaves some of them without a device of their own",
    "probe.trace.some-inputs": "{count} of {total} inputs: {error}",
    "probe.values.outputs": "{count} outputs, but the CPU gives {expected}",
    "probe.values.shape": "shape {shape}, but the CPU gives {expected}",
    "probe.values.dtype": "dtype {dtype}, but the CPU gives {expected}",
    "probe.values.differ": "{count} of {total} values differ; the first is {got} where the CPU "
    "gives {expected}",
    "probe.values.narrowed": "the result is {dtype}, but the CPU gives {expected}",
    "probe.values.inexact": "only as exact as float32: {detail}",
    "probe.verify.ran": "ran on {device}",
    "probe.verify.ran-with-kernels": "ran on {device}, which has {count} kernels",
    "probe.verify.off": "this probe is turned off, so {device} was loaded but not tested",
    "probe.verify.several": "several device types are registered ({types}); only {device} was "
    "tested",
    "probe.verify.no-plugin": "no device plugin is loaded, so everything would run on the CPU",
    "probe.verify.other-device": "expected device {expected}, but only {types} is registered",
    "probe.verify.no-device": "{device} is registered but has no visible device",
    "probe.verify.loaded": "{device} is loaded, and the number of visible devices is {count}",
    "probe.verify.kernels": "the plugin registers {count} kernels",
    "probe.verify.few-kernels": "the plugin registers {count} kernels, fewer than the {least} "
    "required",
    "probe.process": "the process",
    "probe.process.status": "exited with status {code}",
    "probe.process.signal": "was killed by {signal}",
    "probe.process.signal-number": "was killed by signal {number}",
    "probe.process.cpu-limit": "reached its limit of CPU time",
    "probe.process.ended": "{process} {ending}",
    "probe.process.frame": "{detail} in {frame}",
    "probe.process.from": "{native}, from {python}",
    "probe.process.last-words": '{detail}, after it printed "{words}"',
    "probe.process.hung": 'the process printed "{words}" and then hung',
    "probe.process.place": "{detail} (it was in {place})",
    "probe.process.caller": "{function}, called by {caller}",
    "probe.process.kernel-failed": "the kernel {kernel} failed: {detail}",
    "probe.process.no-answer": "no answer within {seconds} s",
    "probe.workload.script-exited": "the script exited with {code}",
    "probe.workload.nothing": "no model or script was chosen; name one, or turn the probe off",
    "probe.workload.fell-back": "{count} kernels fell back to the CPU; implement these first: "
    "{names}",
    "probe.workload.losses-match": "the losses match the CPU's",
    "probe.workload.no-loss": "the script printed no `loss: NUMBER`, so its values were not "
    "compared",
    "probe.workload.no-fallback": "no kernel fell back to the CPU",
    "probe.workload.on-cpu": "{detail} (on the CPU)",
    "probe.workload.loss-count": "the device gave {count} losses, but the CPU gave {expected}",
    "probe.workload.loss-differs": "the loss at step {step} is {got}, but {expected} on the CPU",
    "probe.workload.many-fallbacks": "{count} calls fell back to the CPU, which is over the limit "
    "of {limit}",
    "probe.workload.slow": "the device runs at {speedup} times the CPU's speed, which is under the "
    "required {least}",
}


def message(_key: str, **values: object) -> str:
    return sentence(_key, ENGLISH[_key], **values)


def listed(names: Sequence[str], most: int = 5) -> str:
    """Join the first names, and count the rest."""
    first, rest = joined(", ", names[:most]), len(names) - most
    return message("probe.more", names=first, count=rest) if rest > 0 else first
