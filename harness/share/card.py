"""`run --this-card`: the one cell that suits this host's card, and which results are worth sending."""

from __future__ import annotations

import platform
from pathlib import Path

from harness import files
from harness.advise.question import read_axis
from harness.advise.survey import is_in_catalog
from harness.ascend.host import AscendHost
from harness.catalog.catalog import Catalog
from harness.catalog.load import load_catalog
from harness.catalog.versions import parse_cann
from harness.errors import NothingToRunError
from harness.plan.plan import Job, make_plan
from harness.results.record import CellResult
from harness.results.status import Status

FILE = Path("card.yaml")
_TARGET = "torch-npu"


def is_shareable(cell: CellResult) -> bool:
    """The user's own projects stay private. A cell that broke before the card is worth sending."""
    has_broken = cell.status in (Status.FAILED, Status.ERROR) and cell.device == "none"
    is_news = (cell.device == "ascend" or has_broken) and not cell.source_tree
    return is_news and is_in_catalog(cell, load_catalog())


def write_card_matrix(host: AscendHost, has_images: bool) -> None:
    """The cell has its id in the default matrix, where we trace it. Without images it has the host's CANN."""
    plan = make_plan(files.DATA / "starter.yaml")
    chip, catalog = _chip_of(host, plan.catalog), plan.catalog
    arch = read_axis("arch", platform.machine(), catalog)
    jobs = [
        job
        for job in plan.jobs
        if (job.target, job.axes["arch"], job.axes.get("chip")) == (_TARGET, arch, chip)
        if not job.is_provisional and not job.recipe.unsupported
    ]
    cann = _newest(jobs, chip, host, catalog) if has_images else _installed(host, catalog)
    axes = {"target": _TARGET, "cann": cann, "arch": arch, "chip": chip}
    for job in jobs:
        if job.axes["cann"] == cann and "plugin" not in job.implied:
            axes["plugin"] = job.axes["plugin"]
    lines = "".join(f"  {axis}: {value}\n" for axis, value in axes.items())
    files.write_text(FILE, f"# `cann-matrix run --this-card` runs this cell.\nmatrix:\n{lines}")


def _chip_of(host: AscendHost, catalog: Catalog) -> str:
    report = host.smi()
    families = (catalog.reported_family(chip.name) for chip in report.chips) if report else ()
    if family := next(filter(None, families), None):
        return family
    raise NothingToRunError(
        "--this-card: npu-smi shows no known Ascend chip here; `cann-matrix doctor` says why"
    )


def _newest(jobs: list[Job], chip: str, host: AscendHost, catalog: Catalog) -> str:
    """An official image needs no licence to be accepted."""
    driver = host.driver_version()
    usable = [
        job.axes["cann"]
        for job in jobs
        if job.build.cann and not job.build.cann.installers and not job.recipe.obstacle
        if not catalog.drivers(job.axes["cann"], chip).problem(driver)
    ]
    if not usable:
        raise NothingToRunError(
            f"--this-card: no official image of the default matrix suits the {chip} with driver "
            f"{driver}; see `cann-matrix advise`, and write that cell in {FILE}"
        )
    return max(usable, key=parse_cann)


def _installed(host: AscendHost, catalog: Catalog) -> str:
    if not (version := host.cann_version()):
        raise NothingToRunError(
            "--this-card: this host has neither Docker nor CANN; start Docker, or install CANN "
            "and source its set_env.sh"
        )
    return read_axis("cann", version, catalog)
