"""What a shared library needs and offers."""

from __future__ import annotations

import io
import struct
from dataclasses import dataclass
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

_MACHINES = {3: "i686", 21: "ppc64le", 40: "armv7l", 62: "x86_64", 183: "aarch64"}
_GLOBAL = 1
HEADER_SIZE = 20


def machine_of(header: bytes) -> str | None:
    """The CPU architecture of a file that starts so; None if it is no ELF file for a CPU."""
    if len(header) < HEADER_SIZE or not header.startswith(b"\x7fELF"):
        return None
    return _MACHINES.get(int.from_bytes(header[18:20], "little" if header[5] == 1 else "big"))


@dataclass(frozen=True, kw_only=True)
class Library:
    soname: str | None
    needs: list[str]
    versions: list[str]
    """Symbol versions that it needs, such as GLIBC_2.28."""
    undefined: set[str]
    """Weak symbols, which may stay unresolved, are left out."""
    defined: set[str]


def read_library(data: bytes) -> Library:
    """Raises ValueError for a damaged file."""
    try:
        return _read(ELFFile(io.BytesIO(data)))
    except (ELFError, struct.error, ValueError, OverflowError) as error:
        raise ValueError(f"damaged ELF file ({error})") from None


def _read(elf: ELFFile) -> Library:
    soname, needs, versions = None, [], []
    undefined, defined = set(), set()
    for section in elf.iter_sections():
        if isinstance(section, DynamicSection):
            tags: list[Any] = list(section.iter_tags())  # Their attributes depend on their kind.
            needs = [tag.needed for tag in tags if tag.entry.d_tag == "DT_NEEDED"]
            soname = next((tag.soname for tag in tags if tag.entry.d_tag == "DT_SONAME"), None)
        elif isinstance(section, GNUVerNeedSection):
            versions = [entry.name for _, entries in section.iter_versions() for entry in entries]
        elif section["sh_type"] == "SHT_DYNSYM" and elf.elfclass == 64 and elf.little_endian:
            # pyelftools takes seconds over a table of this size.
            strings = elf.get_section(section["sh_link"]).data()
            for start, info, _, place, _, _ in struct.iter_unpack("<IBBHQQ", section.data()):
                name = strings[start : strings.index(b"\0", start)].decode(errors="replace")
                if place:
                    defined.add(name)
                elif info >> 4 == _GLOBAL:
                    undefined.add(name)
    return Library(
        soname=soname, needs=needs, versions=versions, undefined=undefined, defined=defined
    )
