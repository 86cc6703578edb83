"""results.json: the one record behind every table, page and exit code."""

from __future__ import annotations

import functools
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Annotated, Any, Literal, cast

from pydantic import (
    ConfigDict,
    Field,
    PrivateAttr,
    TypeAdapter,
    ValidationError,
    WrapValidator,
    field_serializer,
    field_validator,
    model_validator,
)
from typing_extensions import TypedDict

from harness import __version__
from harness.config.model import Model
from harness.messages import entries
from harness.payload.schema import (
    RECORD_TYPES,
    Case,
    Check,
    LifecycleRecord,
    LinkRecord,
    OpsRecord,
    ProbeRecord,
    TraceCase,
    WorkloadRecord,
)
from harness.payload.wording import TABLE, Message, forms_in, pack, with_forms
from harness.results.cases import Cases, once
from harness.results.fits import Fit
from harness.results.status import Status

FORMAT = 1
GENERATOR = f"cann-matrix {__version__}"
PROBE_STAGE = "probe "  # Followed by the name of the probe.
MODEL_STAGE = "model "  # Followed by the number of the model, and the name of the step.
TRACE_NOTE = entries()["run.trace_note"].en
_ONLY_THE_PLUGIN = re.compile(entries()["run.trace_scope"].en.format(traced=".+", framework=".+"))
_STOPPED = ("rejected", "undecided")
Device = Literal["ascend", "reference", "none"]
_FileName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,199}$")]
# Validation would turn a message into a plain string.
_Text = Annotated[str, WrapValidator(lambda v, check: v if isinstance(v, Message) else check(v))]
_Cases = Annotated[
    list[TraceCase], WrapValidator(lambda v, check: v if isinstance(v, Cases) else check(v))
]


class _Record(Model):
    """Keys that this release does not know are kept as they are."""

    model_config = ConfigDict(extra="allow")


class Host(_Record):
    name: str
    arch: str
    engine: str


class WheelRecord(_Record):
    name: str
    sha256: str
    size: int
    path: str


class OperatorPackage(_Record):
    """Operators that a wheel adds to CANN's."""

    path: str
    cann: str | None
    """The CANN that compiled it, as its version.info has it."""
    operators: dict[str, list[str]]
    """For each chip, by CANN's name for it."""


class Inspection(_Record):
    """What a wheel says of itself. Nothing here was run."""

    filename: str
    name: str
    version: str
    tags: list[str]
    arch: str | None
    """That of its native code."""
    glibc: str | None
    glibcxx: str | None
    cxxabi: str | None
    libraries: dict[str, list[str]]
    """Its native files, each with the libraries that it needs."""
    needs: list[str]
    """The libraries that must come from outside the wheel."""
    cann_libraries: list[str]
    cann_symbols: list[str]
    requires: list[str]
    requires_python: str | None = None
    declared_ops: list[str]
    declared_custom_ops: list[str]
    """Its own operators, those of its operator packages included."""
    chip: str | None = None
    """The only chip that it is built for, as the wheel names it."""
    cann: str | None = None
    """The CANN that compiled its operator packages."""
    operator_packages: list[OperatorPackage] = Field(default_factory=list)
    api: dict[str, str]
    problems: list[str]
    warnings: list[_Text]


class Cause(_Record):
    cause: str
    summary: _Text
    confidence: str
    """likely, possible or harmless."""
    evidence: list[str]
    lines: list[int]
    fix: _Text
    files: list[str] = Field(default_factory=list)
    """The file of each line of evidence. It is empty when only one log was read."""


class StageRecord(_Record):
    name: str
    key: str
    status: str
    reused: bool
    """Taken from an earlier run, whose date and time it keeps."""
    reused_on: str | None = None
    """When it was taken from the cache."""
    date: str
    seconds: float
    log: str | None
    host: str | None = None
    """In a fleet, where it ran, if that is not the cell's host."""
    lookup: bool = False
    """It only asked a server a question."""


class PairingRecord(TypedDict, total=False):
    level: str
    note: str
    source: str | None


class SourceRecord(TypedDict, total=False):
    sha256: str
    commit: str | None


class ToolkitRecord(TypedDict):
    kind: str
    """recording: the wheel was built against our stand-in, and never against a real CANN."""
    cann: str
    headers: str
    """The wheel that the headers came from."""


class SuiteRecord(TypedDict):
    name: str
    """`import`, `test`, or the name of a custom probe that did not run."""
    status: str
    """passed, failed, undecided or not-run."""
    device: str
    """Where it ran: card, stand-in (for a card), recording, or none."""
    summary: _Text


class Attempt(TypedDict, total=False):
    status: str
    reason: str
    date: str


@functools.cache
def _probe_validator(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(RECORD_TYPES.get(name, ProbeRecord))


def validate_probe(name: str, record: object) -> ProbeRecord:
    """Check a probe's record against its type, and return it as it is. Raises ValueError."""
    try:
        _probe_validator(name).validate_python(record, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, (name, *first['loc'])))}: {first['msg']}") from None
    return cast(ProbeRecord, record)


def shown_outcome(case: TraceCase) -> str:
    """Return a traced case's outcome, or `view` if it is dispatched with no call to CANN."""
    return "view" if case["outcome"] == "dispatched" and not case["calls"] else case["outcome"]


@dataclass(frozen=True, kw_only=True)
class TraceFigures:
    outcomes: Counter[str]
    """The cases by `shown_outcome`."""
    rejected_by: Counter[str]
    unchecked: int | None
    """Dispatched cases that called a function with no rule. None if no limits were applied."""
    unreached: int
    """Gradient cases that could not run, because their forward case was rejected or undecided."""

    @property
    def total(self) -> int:
        """All that had something to compute."""
        return self.outcomes.total() - self.outcomes["view"] + self.unreached


def _unreached_gradients(cases: Sequence[TraceCase]) -> int:
    """An operator is taken to have a gradient unless it ran in some dtype and had none."""
    gradients = {case["op"] for case in cases if case["direction"] == "gradient"}
    floats = [c for c in cases if c["direction"] == "forward" and "float" in c["dtype"]]
    ran = {case["op"] for case in floats if case["outcome"] not in _STOPPED}
    stopped = (case["op"] for case in floats if case["outcome"] in _STOPPED)
    return sum(f"{op}_grad" in gradients or op not in ran for op in stopped) if gradients else 0


class Trace(_Record):
    """Where the plugin sent each operator, on the recording runtime. No card was used."""

    note: str = TRACE_NOTE
    tracer: str = "torch"
    """The framework: torch, paddle or vllm. It is empty for a wheel that has none."""
    framework: str
    """The version that ran."""
    plugin: str = ""
    """The version of the wheel that was traced."""
    packages: dict[str, str] = Field(default_factory=dict)
    """All that was installed. The names of conda-forge's packages start with `conda:`."""
    origin: str = ""
    """Where the framework came from: conda-forge, or package index."""
    patched: list[str] = Field(default_factory=list)
    """The plugin's libraries whose pybind11 id was changed, so that they load beside that build."""
    soc: str
    cann: str = ""
    real_operators: bool = False
    """Only the aclnn operators of the cell's real CANN were offered, and not all."""
    samples: int = 3
    jit_compile: bool | None = None
    """None stands for the plugin's default for the chip."""
    rules: str = ""
    """Changes with our own rules: the tracer, the recording runtime and CANN's limits."""
    script: str = ""
    """A program that repeats any case: python repeat.py OP DTYPE SAMPLES."""
    checks: list[Check] = Field(default_factory=list)
    """Whether the wheel started, and the parts of the probes that need no values."""
    cases: _Cases
    extra_dtypes: list[str] = Field(default_factory=list)
    """Those that a nightly job added. They are in no figure, so that a plain run gives the same."""
    earlier_cases: list[TraceCase] = Field(default_factory=list)
    """In a history's baseline: the last night's cases in the dtypes that this trace lacks."""

    @classmethod
    def check_cases(cls, cases: object) -> None:
        """Raises ValueError."""
        cls.model_validate({"framework": "", "soc": "", "cases": cases}, strict=True)

    @property
    def is_of_vllm(self) -> bool:
        """Its cases are then the operators that one model ran, and not a survey of a framework's."""
        return self.tracer == "vllm"

    @property
    def counted_cases(self) -> list[TraceCase]:
        return [case for case in self.cases if case["dtype"] not in self.extra_dtypes]

    @property
    def known_cases(self) -> list[TraceCase]:
        return [*self.earlier_cases, *self.cases]

    @property
    def dtypes(self) -> frozenset[str]:
        return once(self.cases, "dtypes", lambda: frozenset(map(itemgetter("dtype"), self.cases)))

    @property
    def figures(self) -> TraceFigures:
        return once(self.cases, ("figures", bool(self.rules), *self.extra_dtypes), self._count)

    def _count(self) -> TraceFigures:
        cases = self.counted_cases
        return TraceFigures(
            outcomes=Counter(map(shown_outcome, cases)),
            rejected_by=Counter(case["by"] for case in cases if "by" in case),
            unchecked=sum("unchecked" in case for case in cases) if self.rules else None,
            unreached=_unreached_gradients(cases),
        )

    @property
    def coverage(self) -> tuple[int, int]:
        """The cases that were passed to CANN, and all that had something to compute."""
        figures = self.figures
        return figures.outcomes["dispatched"], figures.total

    def has_the_rules_of(self, other: Trace) -> bool:
        return (self.rules, self.jit_compile) == (other.rules, other.jit_compile)


class ModelRecord(_Record):
    """A model that the matrix lists for a cell, and what vLLM said of it. No card was used."""

    model: str
    """A name on a hub, or a folder such as ./mine, relative to the matrix file."""
    card_memory: int
    cards: int | None = None
    """Only this many were to be tried."""
    options: list[str] = Field(default_factory=list)
    nightly: bool = False
    """This run left it to the nightly job."""
    fit: Fit | None = None
    """The last answer, which may be from an earlier run than the rest of the cell."""
    date: str = ""
    """That of `fit`."""
    reason: _Text = ""
    """Why the last run that tried got no answer."""

    @property
    def question(self) -> tuple[object, ...]:
        return self.model, self.card_memory, self.cards, *self.options

    @property
    def title(self) -> str:
        """Its name, with what else tells it from the same model in another entry."""
        cards = ["--cards", str(self.cards)] if self.cards else []
        return f"{self.model} {shlex.join([*cards, *self.options])}".strip()

    @property
    def verdict(self) -> str | None:
        """None if there is no answer, or if the answer is undecided."""
        return self.fit.verdict if self.fit and self.fit.verdict != "undecided" else None


class CellResult(_Record):
    """Paths are relative to the folder of results.json."""

    id: _FileName
    target: _FileName
    axes: dict[str, str]
    status: Status
    reason: str = ""
    source: str | None = None
    """The grounds for `unsupported`."""
    host_fault: bool = False
    """It stopped short because this host's cards or disk were out of order or in use."""
    engine: str = ""
    emulated: bool = False
    device: Device = "none"
    date: str = ""
    matrix: str = ""
    matrix_file: str | None = None
    """The path to that file. It tells apart two files of one name that share an output folder."""
    host: Host | None = None
    driver: str | None = None
    chips: list[str] = Field(default_factory=list)
    """As npu-smi named them inside the container."""
    cann: str | None = None
    """As the installation names itself."""
    pairing: PairingRecord | None = None
    installers: dict[str, str] = Field(default_factory=dict)
    link: LinkRecord | None = None
    image: dict[str, str] | None = None
    packages: dict[str, str] = Field(default_factory=dict)
    build_packages: dict[str, str] = Field(default_factory=dict)
    """What the builder had beyond `packages`."""
    source_tree: SourceRecord | None = None
    built_against: ToolkitRecord | None = None
    wheel: WheelRecord | None = None
    more_wheels: list[WheelRecord] = Field(default_factory=list)
    """The others, if its build made several."""
    build: str = ""
    """For a cell that is built from source: the name of its build, which cells may share."""
    label: str = ""
    """For such a cell, how its wheels are told from other builds': build, local, variant or none."""
    not_for_release: str = ""
    """Why its own wheels must not be published."""
    tests: list[SuiteRecord] = Field(default_factory=list)
    addons: list[WheelRecord] = Field(default_factory=list)
    """The wheels that are installed above it."""
    cmake: dict[str, str] = Field(default_factory=dict)
    make: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    command: str = ""
    install: list[str] = Field(default_factory=list)
    """Commands that give a user the same software."""
    probe_key: str | None = None
    """Changes with the probes' code and options."""
    known_failure: str | None = None
    """The reason given in the matrix file, if it declares this failure."""
    unexpected_pass: bool = False
    flaky: bool = False
    """It passed on a retry. `attempts` has what went before."""
    attempts: list[Attempt] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    log: str | None = None
    """The log that explains a failure; `excerpt` has its lines that matter."""
    excerpt: list[str] = Field(default_factory=list)
    causes: list[Cause] = Field(default_factory=list)
    logs: dict[str, str] = Field(default_factory=dict)
    artifacts: list[str] = Field(default_factory=list)
    left_out: dict[str, str] = Field(default_factory=dict)
    """The files that this record names and that are not beside it, each with the reason."""
    stages: list[StageRecord] = Field(default_factory=list)
    probes: dict[str, ProbeRecord] = Field(default_factory=dict)
    trace: Trace | None = None
    models: list[ModelRecord] = Field(default_factory=list)
    messages: dict[str, Any] = Field(default_factory=dict)
    """The `key` and `values` of each of our own sentences in this record, by its English."""
    _trace_below: Trace | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _disown_the_plugins_trace(self) -> CellResult:
        """Earlier releases gave an add-on's cell the trace of the plugin below it.

        No reader counts that trace, but the record is written again as it was stored.
        """
        is_of_plugin = self.trace and not self.trace.is_of_vllm
        if is_of_plugin and (self.addons or _ONLY_THE_PLUGIN.match(self.reason)):
            self._trace_below, self.trace = self.trace, None
            self.status = Status.INSPECTED if self.status == Status.TRACED else self.status
        return self

    @field_serializer("status")
    def _stored_status(self, status: Status) -> Status:
        return Status.TRACED if status == Status.INSPECTED and self._trace_below else status

    @field_serializer("trace")
    def _stored_trace(self, trace: Trace | None) -> Trace | None:
        return trace or self._trace_below

    @model_validator(mode="before")
    @classmethod
    def _keep_keys(cls, data: Any) -> Any:
        return pack(data) if isinstance(data, dict) and TABLE not in data else data

    @field_validator("probes")
    @classmethod
    def _check_probes(cls, probes: dict[str, ProbeRecord]) -> dict[str, ProbeRecord]:
        for name in probes.keys() & RECORD_TYPES.keys():
            validate_probe(name, probes[name])
        return probes

    @property
    def shared_cases(self) -> Cases | None:
        return self.trace.cases if self.trace and isinstance(self.trace.cases, Cases) else None

    def with_traced_cases(self, cases: object) -> CellResult:
        """Return a copy whose trace has these in place of its cases."""
        trace = self.trace and self.trace.model_copy(update={"cases": cases})
        return self.model_copy(update={"trace": trace})

    def remember(self, value: object) -> None:
        """Keep the keys of messages that were added later, or that are in a record of their own."""
        self.messages |= forms_in(value)

    def worded(self, text: str) -> str:
        """Return a text of this record as the message that it was, if it was one."""
        return cast(str, with_forms(text, self.messages))

    @property
    def ops(self) -> OpsRecord | None:
        return cast("OpsRecord | None", self.probes.get("ops"))

    @property
    def workload(self) -> WorkloadRecord | None:
        return cast("WorkloadRecord | None", self.probes.get("workload"))

    @property
    def lifecycle(self) -> LifecycleRecord | None:
        return cast("LifecycleRecord | None", self.probes.get("lifecycle"))

    @property
    def cases(self) -> list[Case]:
        return self.ops.get("cases", []) if self.ops else []

    @property
    def wheels(self) -> list[WheelRecord]:
        """The cell's stack, from its own wheel up."""
        return [*self.own_wheels, *self.addons]

    @property
    def own_wheels(self) -> list[WheelRecord]:
        return [self.wheel, *self.more_wheels] if self.wheel else []

    @property
    def traced_release(self) -> str | None:
        """The version of the traced wheel. In a cell with an add-on, `plugin` is the add-on's."""
        if not (trace := self.trace or self._trace_below):
            return None
        named = (w.name.split("-")[1] for w in self.wheels if w.name.startswith("torch_npu-"))
        return trace.plugin or next(named, None)

    @property
    def seconds_by_kind(self) -> dict[str, float]:
        """The time of the build, and of all the probes together, where they ran."""
        seconds: dict[str, float] = {}
        for stage in self.stages:
            kind = "probes" if stage.name.startswith(PROBE_STAGE) else stage.name
            if kind in ("build", "probes"):
                seconds[kind] = round(seconds.get(kind, 0) + stage.seconds, 2)
        return seconds

    @property
    def last_run(self) -> str:
        """When a run last gave this result. That is later than `date` if the run used the cache."""
        return max([self.date, *(s.reused_on or "" for s in self.stages if s.date == self.date)])

    @property
    def commit(self) -> str | None:
        """That of the source from which its wheel is built."""
        return self.source_tree.get("commit") if self.source_tree else None

    @property
    def failed_step(self) -> str | None:
        """For a failed cell: build, wheel, install, link, test or verify."""
        if self.status != Status.FAILED:
            return None
        if any(suite["status"] == "failed" for suite in self.tests):
            return "test"
        stage = next((stage.name for stage in self.stages if stage.status == "failed"), "")
        if self.probes or stage == "trace":
            return "verify"
        if self.link:
            return "link"
        if stage == "build" or (stage and self.source_tree and not self.wheel):
            return "build"
        return "install" if stage and not stage.startswith("inspect") else "wheel"

    @property
    def is_ascend(self) -> bool:
        return "chip" in self.axes or "cann" in self.axes

    @property
    def is_example(self) -> bool:
        """It is one of our own examples, which say nothing about a vendor's software."""
        return self.target in ("example-plugin", "example-extension")

    @property
    def is_from_a_card(self) -> bool:
        return self.device == "ascend" or any(suite["device"] == "card" for suite in self.tests)

    @property
    def is_stand_in(self) -> bool:
        return self.device == "reference" and self.is_ascend

    @property
    def counts(self) -> Counter[str]:
        """Operator cases by outcome."""
        return Counter(map(itemgetter("outcome"), self.cases))

    @property
    def coverage(self) -> tuple[int, int] | None:
        """Native operator cases, and all of them."""
        return (self.counts["native"], len(self.cases)) if self.cases else None

    @property
    def explained_cases(self) -> list[Case]:
        """The operator cases that have a `detail`. Those that fail the probe come first."""
        ranks = {"unsupported": 1, "narrowed": 2}
        cases = (case for case in self.cases if case["outcome"] not in ("native", "fallback"))
        return sorted(cases, key=lambda case: ranks.get(case["outcome"], 0))

    @property
    def known_cases(self) -> list[Case]:
        """Its own cases, and those that a baseline keeps for a partial sweep."""
        return [*(self.ops.get("earlier_cases", ()) if self.ops else ()), *self.cases]

    @property
    def is_partial(self) -> bool:
        """Whether the operator sweep has work left for a later run."""
        return bool(self.ops and self.ops.get("remaining"))

    @property
    def is_excused(self) -> bool:
        return bool(self.known_failure) and self.status in (Status.FAILED, Status.DEGRADED)


class Results(_Record):
    format: int = FORMAT
    generator: str = GENERATOR
    cells: list[CellResult]
    wheels: dict[str, Inspection] = Field(default_factory=dict)
    """By hash, since many cells share each."""

    def keep(self, cells: list[CellResult]) -> None:
        """Hold these cells, and their wheels only."""
        self.cells = cells
        used = {wheel.sha256 for cell in cells for wheel in cell.wheels}
        self.wheels = {sha: wheel for sha, wheel in sorted(self.wheels.items()) if sha in used}


def exit_code(cells: Sequence[CellResult]) -> int:
    statuses = {cell.status for cell in cells}
    if Status.ERROR in statuses:
        return 4
    if any(c.status in (Status.FAILED, Status.DEGRADED) and not c.is_excused for c in cells):
        return 1
    return 0 if statuses - {Status.NOT_RUN, Status.UNSUPPORTED} else 3
