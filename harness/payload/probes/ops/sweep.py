"""Run an operator's cases in a worker, and replace the worker whenever a case may have spoilt it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterator

from ... import values
from ...failures import Inconclusive, WorkerError, probe_bug
from ...sentences import message
from ...worker import Worker
from .cases import prepare, run_case, write_script

if TYPE_CHECKING:
    from ...schema import Case, CaseResult, Options, Request

BAD = ("wrong", "crash", "timeout")


class DeviceLost(Inconclusive):
    """The device does not work even in a new process."""


def operator_of(case: Case) -> str:
    return case["op"][: -len("_grad")] if case["direction"] == "gradient" else case["op"]


class Sweep:
    def __init__(self, worker: Worker, request: Request, options: Options) -> None:
        self._worker, self._request, self._options = worker, request, options
        self._cases_in_process: int | None = None  # None until the process is prepared.
        self._has_worked = False
        self.settings: dict[str, bool] = {}

    def cases(self, op: str) -> Iterator[Case | None]:
        """Each case as it finishes, or None for one that the CPU cannot run either."""
        for dtype in self._options["dtypes"]:
            directions = {"forward": op}
            if self._options["gradients"] and dtype in values.FLOATS:
                directions["gradient"] = f"{op}_grad"
            for direction, name in directions.items():
                result = self._settle(op, dtype, direction == "gradient")
                if result is None:
                    yield None
                    break
                yield {"op": name, "dtype": dtype, "direction": direction, **result}
                if result["outcome"] in ("crash", "timeout"):
                    break  # There is no gradient without a forward pass.

    def add_script(self, case: Case) -> None:
        case["script"] = self._worker.call(
            write_script,
            self._request["import_timeout"],
            op=operator_of(case),
            dtype=case["dtype"],
            gradient=case["direction"] == "gradient",
        )

    def _prepare(self) -> None:
        if self._cases_in_process is not None:
            return
        timeout, jit_compile = self._request["import_timeout"], self._options["jit_compile"]
        found = self._worker.call(prepare, timeout, None, jit_compile=jit_compile)
        if found["fault"] and self._request.get("unverified") and not self._has_worked:
            detail = message("probe.ops.product-fails", fault=found["fault"])
            raise WorkerError("raised", detail, "")
        if found["fault"]:
            raise DeviceLost(message("probe.ops.device-broken", fault=found["fault"]))
        self.settings, self._cases_in_process = found["settings"], 0
        self._has_worked = True

    def _settle(self, op: str, dtype: str, gradient: bool) -> CaseResult | None:
        """A bad outcome counts only in a fresh worker, whose memory nothing has spoilt."""
        self._prepare()
        is_fresh = not self._cases_in_process
        result = self._try(op, dtype, gradient)
        if result is None or result["outcome"] not in BAD:
            return result
        self._worker.stop()
        self._cases_in_process = None
        if is_fresh or result["outcome"] == "timeout":
            return result
        try:
            self._prepare()
        except DeviceLost:
            self._worker.stop()
            return result  # This case has left the device unusable, so it cannot be repeated.
        return self._settle(op, dtype, gradient)

    def _try(self, op: str, dtype: str, gradient: bool) -> CaseResult | None:
        earlier = self._cases_in_process or 0
        self._cases_in_process = earlier + 1
        try:
            result: CaseResult | None = self._worker.call(
                run_case,
                self._options["timeout"],
                op=op,
                dtype=dtype,
                gradient=gradient,
                tolerances={**values.TOLERANCES, **self._options["tolerances"]},
                arithmetic=self._request.get("arithmetic", {}),
            )
        except WorkerError as error:
            if error.kind == "raised":  # run_case catches whatever the framework raises.
                raise probe_bug(error.detail) from None
            self._cases_in_process = None
            if error.phase == "cpu" and not earlier:
                return None
            return {"outcome": error.kind, "detail": error.detail}
        return result
