"""Read the requirements and the wheel files that a target names."""

from __future__ import annotations

import functools
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from harness.config.problems import Problems


@functools.cache
def name_and_version(text: str) -> tuple[str, str]:
    """The canonical name and the exact version. Each is empty if the text does not give it."""
    try:
        if text.endswith(".whl"):
            name, version, *_ = parse_wheel_filename(Path(text).name)
            return name, str(version)
    except InvalidWheelFilename:
        pass
    try:
        wanted = Requirement(text)
    except InvalidRequirement:
        return "", ""
    pins = [s.version for s in wanted.specifier if s.operator == "==" and "*" not in s.version]
    return canonicalize_name(wanted.name), next(iter(pins), "")


def check_requirement(key: str, text: str, where: object, problems: Problems) -> str:
    """The canonical name of a requirement. Other text is reported, and returned as it is."""
    try:
        return _name(text)
    except InvalidRequirement:
        remedy = 'write one per item, like "numpy<2" or name==1.0'
        problems.error(where, f"{key}: {str(text)!r} is not a requirement; {remedy}")
        return text


@functools.cache
def _name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)
