"""The kernels that a Paddle plugin registers: from the catalog, a probed cell or a checkout."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

from harness import files
from harness.errors import InputError
from harness.matrix.cells import find
from harness.payload.paddle.cpp_types import CPP_DTYPES
from harness.results.record import CellResult

_CATALOG = files.DATA / "paddle_kernels.json"
_MACROS = "PD_REGISTER_PLUGIN_KERNEL|PD_BUILD_PHI_KERNEL"
_REGISTRATION = re.compile(rf"\b(?:{_MACROS})\s*\(\s*(\w+)\s*,\s*(\w+)\s*,[^,]*,[^,]*,([^()]*)\)")
_DEFINITION = re.compile(r"(?m)^\s*#\s*define\s+(\w+)\(([^)]*)\)(.*)")


@dataclass(frozen=True, kw_only=True)
class Registrations:
    kernels: Mapping[str, Sequence[str]]
    """Each kernel's dtypes."""
    source: str
    """Where the list comes from, in words."""
    id: str = ""
    """What the answer is about. Empty for the catalog's list, which is about a planned cell."""
    axes: Mapping[str, str] = field(default_factory=dict)
    paddle: str = ""
    """The version that the kernels were registered with, if it is known."""


def from_catalog(plugin: str) -> Registrations:
    """The list that is nearest to a release of paddle-custom-npu."""
    lists = json.loads(_CATALOG.read_bytes())["lists"]
    fitting = [entry for entry in lists if Version(entry["from_plugin"]) <= Version(plugin)]
    chosen = (fitting or lists[:1])[-1]
    return Registrations(
        kernels={name: dtypes.split() for name, dtypes in chosen["kernels"].items()},
        source=f"the catalog's list for {chosen['source']}; a later plugin may have more kernels",
    )


def from_cell(cells: Sequence[CellResult], wanted: str, place: str) -> Registrations:
    """`wanted` is the cell's id, or a part of it. It may be empty if only one cell has a list."""
    probed = [
        c for c in cells if c.ops and any(c.ops.get("registered", {}).get("kernels", {}).values())
    ]
    if not probed:
        raise InputError(f"{place} has no Paddle cell on which the `ops` probe ran; run that first")
    if not wanted and len(probed) > 1:
        listing = "".join(f"\n  {cell.id}" for cell in probed[:20])
        raise InputError(f"{place} has {len(probed)} probed cells; name one with --cell:{listing}")
    cell = find(probed, wanted)
    assert cell.ops
    device = "" if cell.device == "ascend" else ", whose device is not an Ascend card"
    return Registrations(
        kernels=cell.ops["registered"]["kernels"],
        source=f"the cell {cell.id}{device}, probed on {cell.date[:10]}",
        id=cell.id,
        axes=cell.axes,
        paddle=cell.packages.get("paddlepaddle", ""),
    )


def from_checkout(folder: Path) -> Registrations:
    """Every branch of an #if counts, since the build's options are not known."""
    npu = folder / "backends/npu"
    top = npu if npu.is_dir() else folder
    # A project that lies inside another one is a plugin of its own.
    lists = top.glob("*/CMakeLists.txt") if (top / "CMakeLists.txt").exists() else ()
    others = {file.parent for file in lists if re.search(rb"(?mi)^project\(", file.read_bytes())}
    paths = (path for path in top.rglob("*") if others.isdisjoint(path.parents))
    sources = [
        p for p in sorted(paths) if p.suffix in (".cc", ".cpp", ".h", ".hpp") and p.is_file()
    ]
    code = "\n".join(path.read_text(encoding="utf-8", errors="replace") for path in sources)
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for name, backend, types in _REGISTRATION.findall(_expand(code)):
        found[backend][name].update(_dtypes(types))
    if "npu" not in found and len(found) != 1:
        what = f"kernels for {', '.join(sorted(found))}" if found else "no kernel"
        raise InputError(f"--kernels {folder} registers {what}; give the folder of one plugin")
    backend = "npu" if "npu" in found else next(iter(found))
    return Registrations(
        kernels={name: sorted(dtypes) for name, dtypes in found[backend].items()},
        source=f"the source code in {folder}",
        id=f"checkout-{backend}",
    )


def _expand(code: str) -> str:
    """The code without comments and directives, and with macros that register kernels expanded."""
    code = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", "", code).replace("\\\n", " ")
    definitions = _DEFINITION.findall(code)
    code = re.sub(r"(?m)^\s*#.*", "", code)
    wrappers: list[tuple[str, str, str]] = []
    names = _MACROS
    while more := [
        d for d in definitions if d not in wrappers and re.search(rf"\b(?:{names})\s*\(", d[2])
    ]:
        wrappers += more
        names += "".join(f"|{name}" for name, _, _ in more)
    for name, parameters, body in reversed(wrappers):
        for call in re.findall(rf"\b{name}\s*\(([^()]*)", code):
            code += f"\n{_substitute(body, parameters, call)}"
    return code


def _substitute(body: str, parameters: str, call: str) -> str:
    names = [name.strip().replace("...", "__VA_ARGS__") for name in parameters.split(",")]
    values = dict(zip(names, map(str.strip, call.split(",", len(names) - 1)), strict=False))
    return re.sub(r"\s*##\s*", "", re.sub(r"\w+", lambda word: values.get(word[0], word[0]), body))


def _dtypes(types: str) -> Iterator[str]:
    for text in types.split(","):
        name = re.sub(r"\s|\w*::|_t\b", "", text)
        yield from [CPP_DTYPES.get(name, name)] if name else ()
