"""Is this file a wheel, with native code, for the cell's architecture?"""

from __future__ import annotations

import email
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from harness.network.index import tag_fits

_MACHINES = {3: "i686", 21: "ppc64le", 40: "armv7l", 62: "x86_64", 183: "aarch64"}


@dataclass(frozen=True)
class Contents:
    native: bool
    requires: list[str]


def check_wheel(path: Path, name: str, arch: str) -> Contents:
    """Raises ValueError, saying what is wrong with the wheel."""
    try:
        tags = parse_wheel_filename(name)[3]
        with zipfile.ZipFile(path) as wheel:
            metadata = [
                n
                for n in wheel.namelist()
                if n.count("/") == 1 and n.endswith(".dist-info/METADATA")
            ]
            if len(metadata) != 1:
                raise ValueError(f"{name} is not a wheel: it has no METADATA of its own")
            requires = email.message_from_bytes(wheel.read(metadata[0])).get_all(
                "Requires-Dist", []
            )
            machines = {member: _machine(wheel, member) for member in wheel.namelist()}
    except (InvalidWheelFilename, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{name} is not a wheel: {error}") from None
    if not any(tag_fits(tag, arch, "") for tag in tags):
        raise ValueError(f"{name} is tagged for the wrong architecture; the cell is {arch} Linux")
    found = set(filter(None, machines.values()))
    # Ascend's operator packages hold aarch64 code for the card's own CPU beside the host's.
    if found and arch not in found:
        member, machine = next(item for item in machines.items() if item[1])
        raise ValueError(f"{member} in {name} is for the wrong architecture: {machine}, not {arch}")
    return Contents(native=bool(found), requires=requires)


def _machine(wheel: zipfile.ZipFile, member: str) -> str | None:
    with wheel.open(member) as file:
        header = file.read(20)
    if len(header) < 20 or not header.startswith(b"\x7fELF"):
        return None
    return _MACHINES.get(int.from_bytes(header[18:20], "little" if header[5] == 1 else "big"))
