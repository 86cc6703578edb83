"""What a shared library needs and offers."""

from __future__ import annotations

import errno
import io
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

from harness.messages import message
from harness.wheels.limits import MIB, LimitError, check_count

_MACHINES = {3: "i686", 21: "ppc64le", 40: "armv7l", 62: "x86_64", 183: "aarch64"}
_GLOBAL = 1
MAGIC = b"\x7fELF"
HEADER_SIZE = 20
_MOST_SECTIONS = 65_535
_LARGEST_TABLE = 128 * MIB


def machine_of(header: bytes) -> str | None:
    """The CPU architecture of a file that starts so; None if it is no ELF file for a CPU."""
    if len(header) < HEADER_SIZE or not header.startswith(MAGIC):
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


def read_library(file: bytes | IO[bytes], wanted: Callable[[str], object] = bool) -> Library:
    """Keep only the `wanted` symbols. Raises ValueError for a damaged file."""
    try:
        return _read(ELFFile(io.BytesIO(file) if isinstance(file, bytes) else file), wanted)
    except LimitError:
        raise
    except (ELFError, struct.error, ValueError, OverflowError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.EINVAL:  # EINVAL is a wild offset.
            raise
        raise ValueError(message("wheels.damaged_elf", error=error)) from None


def _table(section: Any) -> bytes:
    check_count(
        section.data_size, _LARGEST_TABLE, message("wheels.symbol_table"), message("wheels.bytes")
    )
    data: bytes = section.data()
    return data


def _read(elf: ELFFile, wanted: Callable[[str], object]) -> Library:
    soname, needs, versions = None, [], []
    undefined, defined = set(), set()
    name_bytes, it, unit = 0, message("wheels.it"), message("wheels.symbol_bytes")
    check_count(elf.num_sections(), _MOST_SECTIONS, it, message("wheels.sections"))
    for section in elf.iter_sections():
        if isinstance(section, DynamicSection):
            tags: list[Any] = list(section.iter_tags())  # Their attributes depend on their kind.
            needs = [tag.needed for tag in tags if tag.entry.d_tag == "DT_NEEDED"]
            soname = next((tag.soname for tag in tags if tag.entry.d_tag == "DT_SONAME"), None)
        elif isinstance(section, GNUVerNeedSection):
            versions = [entry.name for _, entries in section.iter_versions() for entry in entries]
        elif section["sh_type"] == "SHT_DYNSYM" and elf.elfclass == 64 and elf.little_endian:
            # pyelftools takes seconds over a table of this size.
            strings = _table(elf.get_section(section["sh_link"]))
            for start, info, _, place, _, _ in struct.iter_unpack("<IBBHQQ", _table(section)):
                name = strings[start : strings.index(b"\0", start)].decode(errors="replace")
                name_bytes += len(name)  # Symbols may share bytes, so this can exceed the table.
                check_count(name_bytes, 2 * _LARGEST_TABLE, it, unit)
                if not wanted(name):
                    continue
                if place:
                    defined.add(name)
                elif info >> 4 == _GLOBAL:
                    undefined.add(name)
    return Library(
        soname=soname, needs=needs, versions=versions, undefined=undefined, defined=defined
    )
