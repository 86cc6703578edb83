"""Where the project's own tests can run: on a card, on the recording runtime, or with no device."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.ascend.cards import Lease
from harness.engines.protocol import Environment, Sandbox
from harness.executor.step import StageContext
from harness.pipeline.stages.build import BuildPackages, in_builder, make_builder
from harness.pipeline.stages.context import CellContext, Findings
from harness.pipeline.stages.inspect import installable, read_wheel, stack
from harness.pipeline.stages.leases import chips_inside, lease_cards
from harness.pipeline.stages.link import Linked
from harness.pipeline.stages.packages import RuntimePackages, wheels_to_install
from harness.pipeline.stages.runtime import InstalledCann, Runtime
from harness.pipeline.stages.sandboxes import cann_script, install, with_cann
from harness.pipeline.stages.toolkit import Toolkit
from harness.pipeline.stages.trace import wheels_to_trace
from harness.pipeline.stages.trace_environment import (
    add_wheels,
    make_trace_environment,
    on_plain_debian,
    plain_image,
    soc_of,
    tracer_of,
)
from harness.pipeline.stages.variables import cell_variables
from harness.pipeline.stages.wheel_files import WheelFile
from harness.plan.recipe import wheel_project
from harness.tracing.recording_runtime import LIBRARY, build_runtime

# Given a new sandbox and its cards, it returns the start of a command that runs there.
Enter = Callable[[StageContext, Sandbox, Lease | None], list[str]]
# A trace turns this off, but a project's tests may rely on it.
_AUTOLOAD = {"TORCH_DEVICE_BACKEND_AUTOLOAD": "1"}
_PRELOAD = (
    'LD_LIBRARY_PATH="$0:$LD_LIBRARY_PATH" '
    f'LD_PRELOAD="{LIBRARY}${{LD_PRELOAD:+:$LD_PRELOAD}}" exec "$@"'
)


@dataclass(frozen=True, kw_only=True)
class Place:
    device: str
    """card, recording or none."""
    environment: Environment
    key: object
    """All else that decides what happens there."""
    enter: Enter
    variables: Mapping[str, str] = field(default_factory=dict)
    lease: Callable[[], AbstractContextManager[Lease | None]] = contextlib.nullcontext


def with_no_device(cell: CellContext, found: Findings, wheels: Mapping[str, str]) -> Place:
    """The clean container with these wheels installed, and with the cell's CANN if it has one."""
    runtime = found[Runtime].environment

    def enter(step: StageContext, sandbox: Sandbox, lease: Lease | None) -> list[str]:
        if lease:
            chips_inside(cell, found, sandbox, lease, cell_variables(cell))
        if wheels:
            install(cell, step, runtime, sandbox, wheels)
        return [*([] if lease else ["env", "CANN_DEVLIB=1"]), *with_cann(found, sandbox, [])]

    return Place(device="none", environment=runtime, key=[wheels, cann_script(found)], enter=enter)


def on_a_card(cell: CellContext, found: Findings, wheels: Mapping[str, str]) -> Place:
    cards, plain = cell.services.cards, with_no_device(cell, found, wheels)
    wanted = cards.lease_size(str(cell.chip), cell.job.definition.test.cards)
    return replace(
        plain,
        device="card",
        key=[plain.key, cell.chip, cards.driver(), str(cards.host.root), wanted],
        lease=functools.partial(lease_cards, cell, found, wanted),
    )


def above_real_cann(cell: CellContext, found: Findings, wheels: Mapping[str, str]) -> Place:
    """The recording runtime takes the place of those libraries of CANN that the wheels use."""
    plain, tracer = with_no_device(cell, found, wheels), tracer_of(cell.job)
    helper = replace(cell, runner=cell.runner.within("test"))
    vendors = cell.services.catalog.vendor_packages()
    own = installable(stack(found))
    users = [wheel.pair for wheel in stack(found)] + [
        (sha256, read_wheel(helper, WheelFile(layer=0, name=name, sha256=sha256), name))
        for name, sha256 in (found[RuntimePackages].files | wheels_to_install(found)).items()
        if wheel_project(Path(name)) in vendors and name not in own
    ]
    is_built_here = found.get(BuildPackages) and not cell.runner.journal["build"].host
    compiler = (
        make_builder(cell, found)
        if is_built_here
        else plain_image(on_plain_debian(cell), "builder")
    )
    linked, cann = found.get(Linked), found.get(InstalledCann)
    operators = linked.operators if linked else None
    runtime = build_runtime(cell.services.engine, helper.runner, compiler, users, operators)
    # Python code may load this one by name.
    runtime = replace(runtime, names=tuple({*runtime.names, "libascendcl.so"}))

    def enter(step: StageContext, sandbox: Sandbox, lease: Lease | None) -> list[str]:
        folder = runtime.load(sandbox)["LD_LIBRARY_PATH"]
        return [*plain.enter(step, sandbox, lease), "bash", "-c", _PRELOAD, folder]

    told = {"RECORDING_SOC": soc_of(cell), "RECORDING_CANN": cann.version if cann else ""}
    return replace(
        plain,
        device="recording",
        key=[plain.key, runtime.sha256],
        enter=enter,
        variables={**tracer.variables, **_AUTOLOAD, **told},
    )


def with_no_cann(cell: CellContext, found: Findings, requirements: Sequence[str]) -> Place:
    """The environment of the cell's trace. For a build that made no wheel, that of the toolkit."""
    if not (wheels := wheels_to_trace(cell, found)):
        toolkit = found[Toolkit]
        return Place(
            device="recording",
            environment=toolkit.builder,
            key=[toolkit.sha256, toolkit.soc],
            enter=lambda _, sandbox, __: in_builder(found, sandbox, []),
            variables={"RECORDING_CANN": cell.job.axes["cann"]},
        )
    made = make_trace_environment(cell, wheels)
    if requirements:
        made = add_wheels(made, "test", [], requirements)
    assert made.runtime
    return Place(
        device="recording",
        environment=made.environment,
        key=[made.runtime.sha256, made.variables],
        enter=lambda _, sandbox, __: made.command(sandbox, inherit=True),
        variables=_AUTOLOAD,
    )
