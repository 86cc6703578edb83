"""Run a script on CPU Paddle, and record each kernel and dtype that it needs."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys
import tempfile
import warnings
from types import FrameType
from typing import TYPE_CHECKING, Any, Iterator

from ...tracing.journal import Finding, Journal
from ...user_script import following_construction, is_forward_pass, is_loading_data
from . import kernel_log
from .devices import Devices

if TYPE_CHECKING:
    from ...schema import Options

_STEPS = ("step", "minimize")
_STATIC_GRAPHS = {("run", "executor.py"), ("_run_dygraph", "translated_layer.py")}
_STATIC_GRAPHS |= {("_run_dygraph", "pir_translated_layer.py")}


def start(settings: Options) -> str:
    """Returns the framework's version."""
    # Paddle's NPU images also turn strided kernels off.
    os.environ.update(GLOG_vmodule=kernel_log.MODULES, FLAGS_use_stride_kernel="0")
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    _open_log()
    os.register_at_fork(after_in_child=_open_log)
    with warnings.catch_warnings(record=True):  # These are about the installation, which is ours.
        import paddle

    del os.environ["GLOG_vmodule"]  # noqa: SIM112 - glog's own spelling.
    os.ftruncate(2, 0)
    paddle.jit.enable_to_static(False)
    return str(paddle.__version__)


def _open_log() -> None:
    """Each process has a log of its own. That of a data loader's worker is not needed."""
    with open(os.devnull, "wb") if is_loading_data() else tempfile.TemporaryFile("a+b") as log:
        fcntl.fcntl(log, fcntl.F_SETFL, os.O_APPEND)  # It is emptied whenever it has been read.
        os.dup2(log.fileno(), 2)


@contextlib.contextmanager
def watching(journal: Journal, settings: Options) -> Iterator[None]:
    import paddle

    watch = _Watch(paddle, journal)
    make_predictor = paddle.inference.create_predictor

    def create_predictor(*arguments: Any) -> Any:
        journal.add(Finding("", "static"))
        return make_predictor(*arguments)

    paddle.inference.create_predictor = create_predictor
    try:
        with following_construction(watch.on_construction, watch.on_call):
            yield
    finally:
        watch.read_log()


class _Watch:
    """The log has no line numbers, so it is read whenever the script moves to another line."""

    def __init__(self, paddle: Any, journal: Journal) -> None:
        self._journal, self._optimizer = journal, paddle.optimizer.Optimizer
        self._where, self._in_construction, self._in_step = "", False, False
        self._devices = Devices(paddle, journal, self.read_log)
        table = paddle.base.core._get_registered_phi_kernels("all")
        # Paddle itself gives these kernels to every plugin.
        self._generic = {
            (name, key.rstrip(")").rpartition(" ")[2])
            for name, keys in table.items()
            for key in keys
            if key.startswith("(CUSTOM") and "STRIDED" not in key
        }

    def read_log(self) -> None:
        size = os.fstat(2).st_size
        if not size:
            return
        log = kernel_log.records(os.pread(2, size, 0).decode(errors="replace"))
        os.ftruncate(2, 0)
        sys.stderr.writelines(record for record in log if not record.startswith("I"))
        for kernel, dtype, size in kernel_log.kernels(log):
            outcome = "dispatched" if (kernel, dtype) in self._generic else "ran"
            finding = Finding(kernel, outcome, dtype, size)
            self._journal.add(finding, self._where, self._in_construction)
            if self._devices.chose_cpu_at is not None and not self._in_construction:
                self._journal.add(Finding("", "cpu"), self._devices.chose_cpu_at, False)

    def on_construction(self, is_inside: bool) -> None:
        self.read_log()
        self._in_construction = is_inside

    def on_call(self, frame: FrameType) -> Any:
        code = frame.f_code
        if self._journal.is_forked and is_loading_data():
            return None
        if is_forward_pass(frame):  # One line of the script, such as fit(), may run for long.
            self.read_log()
            self._journal.is_past_construction = True
        if self._journal.file_name(frame):
            return self._on_line
        if (code.co_name, os.path.basename(code.co_filename)) in _STATIC_GRAPHS:
            self._journal.add(Finding("", "static"), self._where, False)
        elif code.co_name in _STEPS and not self._in_step:
            self._in_step = isinstance(frame.f_locals.get("self"), self._optimizer)
            return self._on_step if self._in_step else None
        return None

    def _on_line(self, frame: FrameType, event: str, value: object) -> Any:
        self.read_log()
        self._where = self._journal.line(frame.f_back if event == "return" else frame)
        return self._on_line

    def _on_step(self, frame: FrameType, event: str, value: object) -> Any:
        if event == "return":
            self._in_step = False
            self.read_log()
            self._journal.step()
        return self._on_step
