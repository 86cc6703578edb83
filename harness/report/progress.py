"""Progress on stderr: a live view on a terminal, plain lines anywhere else."""

from __future__ import annotations

import os
import sys
import time
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from harness.executor.store import Outcome
from harness.report.pivot import entry
from harness.report.terminal import failure_details
from harness.results.record import CellResult
from harness.results.status import Status
from harness.results.verdict import stage_status
from harness.text import WAITING, printable

_COLOURS = {
    Status.VERIFIED: "green",
    Status.DEGRADED: "yellow",
    Status.FAILED: "red",
    Status.ERROR: "magenta",
}


class Progress:
    def __init__(
        self,
        total: int = 0,
        out: Path = Path(),
        verbose: bool = False,
        live: bool = True,
        stages: bool = True,
        echoed: str = "",
    ) -> None:
        """`total` and `out` are a run's number of cells and its output folder.

        Without `stages`, their starts and ends are printed only if `verbose`. The output of the
        `echoed` stage is always passed on.
        """
        self._stages = stages or verbose
        self._echoed = echoed
        self._total = total
        self._out = out
        self._verbose = verbose
        self._ended = 0
        self._started = time.monotonic()
        self._running: dict[tuple[str, str], tuple[float, bytes]] = {}
        self._lookups: set[str] = set()
        self._explained: set[str] = set()
        live &= (
            sys.stderr.isatty() and not os.environ.get("CI") and os.environ.get("TERM") != "dumb"
        )
        self._console = Console(stderr=True, force_terminal=live, highlight=False, soft_wrap=True)
        self._live = (
            Live(
                console=self._console,
                get_renderable=self._view,
                transient=True,
                redirect_stdout=False,
            )
            if live
            else None
        )

    def __enter__(self) -> Progress:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def say(self, text: str, style: str = "") -> None:
        if self._live:
            self._console.print(Text(text, style))
        else:
            sys.stderr.write(f"[{_clock(self._started)}] {text}\n")

    def stage_started(self, cell: str, stage: str, lookup: bool) -> None:
        self._running[cell, stage] = (time.monotonic(), b"")
        if lookup:
            self._lookups.add(stage)
        elif self._stages and not self._live:
            self.say(f"{cell}: {stage} started")

    def stage_output(self, cell: str, stage: str, data: bytes) -> None:
        if stage == self._echoed:
            lines = data.decode(errors="replace").splitlines(keepends=True)
            sys.stderr.writelines(f"| {line}" for line in lines if not line.startswith("== probe "))
            return
        if (running := self._running.get((cell, stage))) and data.strip():
            self._running[cell, stage] = (running[0], data.rstrip()[-400:])
        is_waiting = not self._live and WAITING.encode() in data
        for line in (
            data.decode(errors="replace").splitlines() if self._verbose or is_waiting else ()
        ):
            if self._verbose:
                self.say(f"{cell}: {stage} | {printable(line)}", "dim")
            elif WAITING in line:
                self.say(f"{cell}: {stage} is waiting for {printable(line.partition(WAITING)[2])}")

    def stage_ended(self, cell: str, stage: str, outcome: Outcome | None) -> None:
        self._running.pop((cell, stage), None)  # The two ends of a bisection have one id.
        if outcome and self._stages and not self._live and stage not in self._lookups:
            self.say(
                f"{cell}: {stage} {stage_status(outcome.stop) if outcome.stop else 'done'} "
                f"in {outcome.seconds:.1f} s"
            )

    def cell_ended(self, cell: CellResult) -> None:
        self._ended += 1
        if cell.status in (Status.NOT_RUN, Status.UNSUPPORTED, Status.INSPECTED):
            return  # The table explains these.
        work = [stage.reused for stage in cell.stages if not stage.lookup]
        reused = " (reused)" if work and all(work) else ""
        reason = f": {printable(cell.reason)}" if cell.reason else ""
        lines = [f"{cell.id}: {entry(cell)}{reused}{reason}"]
        details = failure_details(cell, self._out)
        # Cells that share a failed stage share its excerpt; once is enough.
        lines += details[-1:] if cell.reason in self._explained else details
        lines += [f"    warning: {printable(text)}" for text in cell.warnings]
        self._explained.add(cell.reason)
        self.say("\n".join(lines), _COLOURS.get(cell.status, ""))

    def _view(self) -> Group:
        lines = [Text(f"{self._ended}/{self._total} cells  {_clock(self._started)}", "bold")]
        for (cell, stage), (started, output) in list(self._running.items()):
            last = printable(output.decode(errors="replace").splitlines()[-1]) if output else ""
            lines += [Text(f"  {_clock(started)} {stage}: {cell}"), Text(f"        {last}", "dim")]
        for line in lines:
            line.truncate(self._console.width - 1, overflow="ellipsis")
        return Group(*lines)


def _clock(started: float) -> str:
    minutes, seconds = divmod(int(time.monotonic() - started), 60)
    return f"{minutes:02}:{seconds:02}"
