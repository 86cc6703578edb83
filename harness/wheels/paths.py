"""Take the folders of a build's toolkit out of the wheel that it made."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile

from harness.wheels.elf import MAGIC


def forget_folder(wheel: Path, copy: Path, folder: str, usual: str) -> None:
    """Write a copy whose libraries search neither folder, and which names `usual` for `folder`.

    Debug information and generated code also hold such paths. Slashes keep the length of each.
    """
    old, new = folder.encode(), usual.encode().rjust(len(folder.encode()), b"/")
    rows = io.StringIO()
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(copy, "w") as target:
        members = [member for member in source.infolist() if not member.is_dir()]
        records = [m for m in members if m.filename.endswith(".dist-info/RECORD")]
        for member in (member for member in members if member not in records):
            data = _without_search_paths(source.read(member), (old, usual.encode()))
            data = data.replace(old, new) if len(old) == len(new) else data
            target.writestr(member, data)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            csv.writer(rows).writerow([member.filename, f"sha256={digest}", len(data)])
        for member in records:
            target.writestr(member, f"{rows.getvalue()}{member.filename},,\r\n")


def _without_search_paths(data: bytes, folders: Sequence[bytes]) -> bytes:
    """The shorter list takes the place of the old one. A damaged library is left to the inspection."""
    if not data.startswith(MAGIC) or not any(folder in data for folder in folders):
        return data
    changed = bytearray(data)
    try:
        elf = ELFFile(io.BytesIO(data))
        for section in (s for s in elf.iter_sections() if isinstance(s, DynamicSection)):
            strings = elf.get_section(section["sh_link"])["sh_offset"]
            for tag in (*section.iter_tags("DT_RPATH"), *section.iter_tags("DT_RUNPATH")):
                start = strings + tag["d_val"]
                end = data.index(b"\0", start)
                kept = (p for p in data[start:end].split(b":") if not p.startswith(tuple(folders)))
                changed[start:end] = b":".join(kept).ljust(end - start, b"\0")
    except (ELFError, ValueError):
        return data
    return bytes(changed)
