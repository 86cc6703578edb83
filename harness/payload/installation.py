"""What a CANN installation holds: its aclnn functions, and the chips that it has kernels for."""

from __future__ import annotations

import mmap
import os
import re
import struct
from pathlib import Path
from typing import Iterable, Iterator, Mapping

from .sentences import listed, message

_PLANNER = "GetWorkspaceSize"
# A compiler may store one name directly behind a piece of another.
_LOOKED_UP = re.compile(rb"(aclnn(?:(?!aclnn)\w)+)GetWorkspaceSize\0")
_LIBRARIES = ("libopapi*.so", "libaclnn_*.so", "libcust_opapi.so")
_KERNELS = "op_impl/ai_core/tbe/kernel/config"
_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_DYNAMIC_SYMBOLS = 11


def operator_packages(home: Path, env: Mapping[str, str]) -> list[Path]:
    """CANN's own package of operators, and the custom ones that it would load."""
    opp = Path(env.get("ASCEND_OPP_PATH") or home / "opp")
    custom = filter(None, env.get("ASCEND_CUSTOM_OPP_PATH", "").split(os.pathsep))
    return [opp / "built-in", *sorted(opp.glob("vendors/*")), *map(Path, custom)]


def kernel_folders(package: Path) -> list[str]:
    """The chips that a package has precompiled kernels for, by the names of their folders."""
    root = package / _KERNELS
    chips = (chip for chip in root.glob("*") if any(chip.rglob("binary_info_config.json")))
    return sorted(chip.name for chip in chips)


def installed_functions(home: Path, env: Mapping[str, str]) -> set[str]:
    """The operators in all the libraries that a plugin searches."""
    folders = [home / "lib64", *(p / "op_api/lib" for p in operator_packages(home, env))]
    return exported_functions(
        path for folder in folders for pattern in _LIBRARIES for path in folder.glob(pattern)
    )


def exported_functions(libraries: Iterable[Path]) -> set[str]:
    names = (name for library in libraries for name in _exports(library))
    return {n[: -len(_PLANNER)] for n in names if n.startswith("acl") and n.endswith(_PLANNER)}


def absent_functions(libraries: list[Path], installed: set[str]) -> list[str]:
    """The aclnn functions that a wheel's libraries name, and that neither they nor CANN export."""
    named = {name.decode() for path in libraries for name in _LOOKED_UP.findall(path.read_bytes())}
    return sorted(named - installed - exported_functions(libraries))


def describe_absent(names: list[str]) -> str:
    return message("probe.link.absent", count=len(names), names=listed(names, 3))


def describe_missing_kernels(chip: str, folders: list[str]) -> str:
    chips = ", ".join(folders)
    others = (
        message("probe.link.other-chips", chips=chips) if chips else message("probe.link.no-chip")
    )
    return message("probe.link.no-kernels", chip=chip, others=others)


def _exports(library: Path) -> Iterator[str]:
    """The symbols that a library defines. A cell's Python has no package for reading ELF."""
    if not library.is_file() or not library.stat().st_size:
        return
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        if data[:6] != _ELF_64_LITTLE_ENDIAN:
            return
        try:
            start, size, count = struct.unpack_from("<Q10xHH", data, 0x28)
            sections = [
                struct.unpack_from("<4xI16xQQI", data, start + n * size) for n in range(count)
            ]
            for kind, offset, length, link in sections:
                table = data[offset : offset + length] if kind == _DYNAMIC_SYMBOLS else b""
                for name, section in struct.iter_unpack("<I2xH16x", table):
                    first = sections[link][1] + name
                    if section:  # Else it is only imported.
                        yield data[first : data.find(b"\0", first)].decode(errors="replace")
        except (struct.error, IndexError):
            return  # The loader cannot use a damaged library either.
