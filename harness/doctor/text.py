"""The answer of `doctor`: for a terminal, for a bug report, and as JSON."""

from __future__ import annotations

import re
from dataclasses import asdict
from typing import Any

from harness import __version__
from harness.ascend.smi import Report
from harness.catalog.catalog import Catalog
from harness.diagnose.finding import Finding
from harness.doctor.checkup import Checkup
from harness.redaction.identity import host_names, user_names
from harness.report.markdown import escape
from harness.report.wrapping import wrap


def as_json(checkup: Checkup, catalog: Catalog) -> dict[str, Any]:
    read = {"environment": asdict(checkup.environment)} if checkup.environment else {}
    findings = list(map(asdict, checkup.findings))
    return {**_table_json(checkup.table, catalog), **read, "findings": findings}


def _table_json(table: Report, catalog: Catalog) -> dict[str, Any]:
    chips = [
        {
            **asdict(chip),
            "family": catalog.reported_family(chip.name),
            "holders": list(map(asdict, table.holders(chip))),
        }
        for chip in table.chips
    ]
    return {
        "smi_version": table.version,
        "chips": chips,
        "processes": len(table.processes),
        "error": bool(table.error),
        "driver": table.driver,
    }


def as_markdown(checkup: Checkup) -> str:
    cells = ((f.check, f.level, f.message, f.remedy) for f in checkup.findings)
    rows = [f"| {' | '.join(escape(_anonymous(text)) for text in row)} |" for row in cells]
    title = f"cann-matrix {__version__} doctor"
    title += f", npu-smi {escape(checkup.table.version)}" if checkup.table.version else ""
    header = ["| Check | Result | Finding | Remedy |", "|---|---|---|---|"]
    return "\n".join([title, "", *header, *rows])


def as_text(findings: list[Finding]) -> str:
    lines = []
    for finding, following in zip(findings, [*findings[1:], None], strict=True):
        text = wrap(f"{finding.check}: {finding.message}", " " * 9).lstrip()
        lines.append(f"{finding.level:9}{text}")
        if finding.remedy and not (following and following.remedy == finding.remedy):
            lines.append(wrap(f"-> {finding.remedy}", " " * 9, "   "))
    return "\n".join(lines)


def _anonymous(text: str) -> str:
    text = re.sub(r"[\w.-]+@[\w.-]+", "USER@HOST", text)
    text = re.sub(r"/(home|Users)/[^/\s]+", r"/\1/USER", text)
    names = dict.fromkeys(host_names(), "HOST") | dict.fromkeys(user_names(), "USER")
    for name, mask in names.items():
        text = (
            re.sub(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", mask, text)
            if name
            else text
        )
    return text
