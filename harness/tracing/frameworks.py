"""The tracers of torch and Paddle."""

from __future__ import annotations

import re
from collections.abc import Mapping

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.errors import InfrastructureError
from harness.files import PACKAGE
from harness.messages import message
from harness.plan.recipe import Build
from harness.results.record import Inspection
from harness.stops import UnavailableError
from harness.tracing.tracer import Index, Recipe, Tracer

# Until then, the aarch64 wheels of torch with no local version were CPU builds.
_FIRST_ARM_WITH_CUDA = Version("2.11")


class Torch(Tracer):
    framework, target, plugin, imports = "torch", "torch-npu", "torch-npu", ("torch_npu",)
    repeat_script = PACKAGE / "payload/scripts/repeat_case.py"
    variables: Mapping[str, str] = {
        "TASK_QUEUE_ENABLE": "0",  # Operators are called in order, on the caller's thread.
        "PYTORCH_NO_NPU_MEMORY_CACHING": "1",  # No tensor starts with another's old values.
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",  # It would hide the reason why an import fails.
        "OMP_NUM_THREADS": "1",
        "PYTHONHASHSEED": "0",
    }

    def recipe(self, build: Build, wheel: Inspection | None, version: str, index: Index) -> Recipe:
        assert wheel
        release, tagged = _torch_release(build, wheel), re.match(r"cp3(\d+)-cp3", wheel.tags[0])
        if not (python := f"3.{tagged[1]}" if tagged else build.python):
            raise UnavailableError(message("stages.no_python_version"))
        is_plain_cpu = build.arch == "aarch64" and release < _FIRST_ARM_WITH_CUDA
        torch = f"torch=={release}{'' if is_plain_cpu else '+cpu'}"
        indexes = index.indexes_with(torch, python)
        # The same release, or else a later patch of it. The generic build is a third of the size.
        conda = [
            f"pytorch {wanted} {kind}"
            for wanted in (f"=={release}", f"{release.major}.{release.minor}.*")
            for kind in ("cpu_generic*", "cpu*")
        ]
        # The plugin and OpInfo import these without declaring them.
        undeclared = ["numpy", "pyyaml", "packaging", "setuptools", "expecttest"]
        return Recipe(
            package="torch",
            python=python,
            requirements=undeclared if indexes is None else [torch, *undeclared],
            indexes=indexes or (),
            conda=conda if indexes is None else [],
            companions=("torchaudio", "torchvision") if indexes is None else (),
            warm_up=(
                "torch._dynamo",
                "torch.testing._internal.common_methods_invocations",
                "torch_npu",
            ),
        )

    def script_variables(self, cpus: int) -> dict[str, str]:
        # A compiled graph would hide its operators.
        return {"OMP_NUM_THREADS": str(cpus), "TORCHDYNAMO_DISABLE": "1"}

    def failed_start(self, error: str, from_conda: bool) -> Exception:
        if from_conda and (symbol := re.search(r"undefined symbol: (_Z\w+)", error)):
            return UnavailableError(message("stages.conda_symbol", symbol=symbol[1]))
        return UnavailableError(message("stages.plugin_not_started", error=error))


def _torch_release(build: Build, wheel: Inspection) -> Version:
    """The release that the wheel asks for, or else the one that the cell installs."""
    for wanted in map(Requirement, (*wheel.requires, *build.pip)):
        pins = [clause.version for clause in wanted.specifier if clause.operator == "=="]
        if canonicalize_name(wanted.name) == "torch" and pins and "*" not in pins[0]:
            return Version(Version(pins[0]).public)
    raise UnavailableError(message("stages.no_torch_version"))


class Paddle(Tracer):
    framework, target = "paddle", "paddle-npu"

    def recipe(self, build: Build, wheel: Inspection | None, version: str, index: Index) -> Recipe:
        """That release, or else the first later patch, so that a new upload changes nothing."""
        wanted, python = Version(version), "3.11"
        series = f"paddlepaddle=={wanted.major}.{wanted.minor}.*"
        found = index.releases(series, python)
        nearest = min((v for v in found if v >= wanted), default=max(found, default=None))
        return Recipe(
            package="paddlepaddle",
            python=python,
            requirements=[f"paddlepaddle=={nearest}" if nearest else series, "setuptools"],
            warm_up=("paddle",),
        )

    def script_variables(self, cpus: int) -> dict[str, str]:
        return {"OMP_NUM_THREADS": "1"}  # Paddle asks for 1.

    def failed_start(self, error: str, from_conda: bool) -> Exception:
        return InfrastructureError(message("stages.paddle_not_started", error=error))


TRACERS: dict[str, Tracer] = {tracer.framework: tracer for tracer in (Torch(), Paddle())}
