"""Everything that a wheel's own files say about it."""

from __future__ import annotations

import contextlib
import email
import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import yaml
from packaging.tags import Tag
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from harness.catalog.load import built_in_frameworks
from harness.decoding import TEXT_LOADER
from harness.errors import InfrastructureError, describe_os_error
from harness.messages import labelled, message
from harness.results.record import Inspection
from harness.wheels import limits
from harness.wheels.ascend import built_for_chip, check_operator_packages, operator_packages
from harness.wheels.elf import HEADER_SIZE, MAGIC, Library, machine_of, read_library
from harness.wheels.limits import LimitError, read_member
from harness.wheels.names import installable_name
from harness.wheels.public_api import public_api

_LARGEST_IN_MEMORY = 32 * limits.MIB
_CANN_LIBRARY = re.compile(
    r"lib(ascend|acl|hccl|hcom|ge_|graph|gert|opapi|nnopbase|atb|asdops|runtime\.|msprof|profapi"
    r"|register\.|exe_graph|fmk_|c_sec|drv|dcmi|tsd|error_manager|metadef|platform\.|mmpa|slog|opp_)"
)
_CANN_SYMBOL = re.compile(
    r"acl|Acl|Hccl|Hcom|Msprof|Nnopbase|rt[A-Z]|CheckLogLevel|Dlog|mm[A-Z]|(mem|str)\w+_s$"
    r"|_Z[A-Z]{1,4}(2ge|2fe|3atb|4gert|6AsdOps|3Adx)"
)
_LIBRARY = re.compile(r"\.so(\.\d+)*$")
_EXTENSION = re.compile(r"\.(cpython-[\w-]+-linux-\w+|abi3)\.so$")
_LEGACY_TAGS = {"manylinux1": "2.5", "manylinux2010": "2.12", "manylinux2014": "2.17"}


def inspect_wheel(path: Path, filename: str) -> Inspection:
    """Raises ValueError if the file is no wheel, and its subclass LimitError if it is too large.

    Raises InfrastructureError if this host lacks the memory or the temporary space.
    """
    try:
        return _inspect(path, filename)
    except MemoryError:
        pass  # Leaving this block frees what was read, which makes room for the message.
    raise InfrastructureError(message("wheels.no_memory", wheel=filename))


def _inspect(path: Path, filename: str) -> Inspection:
    forms = [re.compile(f.kernel_symbol) for f in built_in_frameworks().values() if f.kernel_symbol]

    def is_wanted(symbol: str) -> bool:
        return bool(_CANN_SYMBOL.match(symbol)) or any(form.search(symbol) for form in forms)

    try:
        name, version, _, tags = parse_wheel_filename(installable_name(filename))
        with zipfile.ZipFile(path) as wheel:
            members = [member.filename for member in wheel.infolist() if not member.is_dir()]
            metadata = [m for m in members if re.fullmatch(r"[^/]+\.dist-info/METADATA", m)]
            if len(metadata) != 1:
                raise ValueError(message("wheels.no_metadata"))
            operator_list = _operator_list(members)
            _check_limits(wheel, members, [*metadata, *filter(None, [operator_list])])
            headers = email.message_from_bytes(read_member(wheel, metadata[0]))
            machines = {m: machine for m in members if (machine := _machine(wheel, m))}
            arch = _choose_arch(tags, machines.values())
            _check_libraries(wheel, tags, [m for m in members if m not in machines], bool(arch))
            # Ascend's operator packages hold aarch64 code for the card's own CPU beside the host's.
            libraries = {
                m: _library(wheel, m, is_wanted) for m, found in machines.items() if found == arch
            }
            sources = {_installed_path(m): m for m in members if m.endswith(".py")}
            api = public_api(sources, lambda source: read_member(wheel, sources[source]))
            declared, custom = _listed_operators(wheel, operator_list)
            chip, packages = built_for_chip(wheel), operator_packages(wheel)
    except LimitError as error:
        raise LimitError(message("wheels.too_large", wheel=filename, error=error)) from None
    except (
        InvalidWheelFilename,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
    ) as error:
        raise ValueError(message("wheels.unreadable", wheel=filename, error=error)) from None
    own = {n for m, lib in libraries.items() for n in (PurePosixPath(m).name, lib.soname)}
    needs = sorted({need for library in libraries.values() for need in library.needs} - own)
    defined = {symbol for library in libraries.values() for symbol in library.defined}
    undefined = {symbol for library in libraries.values() for symbol in library.undefined} - defined
    kernels = {match[1] for form in forms for match in map(form.search, defined) if match}
    glibc = _floor(libraries.values(), "GLIBC")
    packaged = {name for p in packages for names in p.operators.values() for name in names}
    return Inspection(
        filename=filename,
        name=name,
        version=str(version),
        tags=sorted(map(str, tags)),
        arch=arch,
        glibc=glibc,
        glibcxx=_floor(libraries.values(), "GLIBCXX"),
        cxxabi=_floor(libraries.values(), "CXXABI"),
        libraries={member: library.needs for member, library in libraries.items()},
        needs=needs,
        cann_libraries=list(filter(_CANN_LIBRARY.match, needs)),
        cann_symbols=sorted(filter(_CANN_SYMBOL.match, undefined)),
        requires=list(map(str, headers.get_all("Requires-Dist", []))),
        requires_python=headers["Requires-Python"] and str(headers["Requires-Python"]),
        declared_ops=declared or sorted(kernels),
        declared_custom_ops=[*custom, *sorted(packaged)],
        chip=chip,
        cann=next((package.cann for package in packages if package.cann), None),
        operator_packages=packages,
        api=api,
        problems=_mismatches(tags, arch, list(libraries)),
        warnings=[*_broken_promises(tags, glibc), *_hidden_architecture(tags, arch)],
    )


def _check_limits(wheel: zipfile.ZipFile, members: list[str], metadata: list[str]) -> None:
    limits.check_count(
        len(members), limits.MOST_MEMBERS, message("wheels.it"), message("wheels.files")
    )
    limits.check_sizes(wheel, [m for m in members if m.endswith(".py")], limits.MODULE)
    limits.check_sizes(wheel, metadata, limits.METADATA)
    check_operator_packages(wheel)
    limits.check_sizes(wheel, members, limits.ANY_FILE)


def _check_libraries(
    wheel: zipfile.ZipFile, tags: Iterable[Tag], others: list[str], has_native_code: bool
) -> None:
    """Refuse a library that no loader could read. `others` are the files that have no CPU's code.

    Beside real libraries, such a file may be a linker script or a stored link.
    """
    if not any(tag.platform == "any" or "linux" in tag.platform for tag in tags):
        return
    for member in filter(_LIBRARY.search, others):
        with wheel.open(member) as file:
            start = file.read(HEADER_SIZE)
        is_cut = len(start) < HEADER_SIZE and start.startswith(MAGIC)
        is_needed = not has_native_code or _EXTENSION.search(member)
        if is_cut or (is_needed and not start.startswith(MAGIC)):
            raise ValueError(message("wheels.not_a_library", member=member))
        if is_needed:  # It is code for an unknown processor, or else it is damaged.
            _library(wheel, member, bool)


def _library(wheel: zipfile.ZipFile, member: str, wanted: Callable[[str], bool]) -> Library:
    """Read a library from an unpacked copy, because a compressed member is slow to seek in."""
    size = wheel.getinfo(member).file_size
    with wheel.open(member) as packed, _temporary_file(member, size) as copy:
        shutil.copyfileobj(packed, copy, limits.MIB)
        copy.flush()
        try:
            return read_library(copy, wanted)
        except ValueError as error:
            raise type(error)(labelled(member, error)) from None


@contextlib.contextmanager
def _temporary_file(member: str, size: int) -> Iterator[IO[bytes]]:
    """Open a file that has no name, so that not even a killed process leaves it behind."""
    try:
        with io.BytesIO() if size <= _LARGEST_IN_MEMORY else tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        raise InfrastructureError(
            message(
                "wheels.cannot_unpack",
                member=member,
                size=f"{size:,}",
                folder=tempfile.gettempdir(),
                error=describe_os_error(error),
            )
        ) from None


def _machine(wheel: zipfile.ZipFile, member: str) -> str | None:
    with wheel.open(member) as file:
        return machine_of(file.read(HEADER_SIZE))


def _installed_path(member: str) -> str:
    return re.sub(r"^[^/]+\.data/(purelib|platlib)/", "", member)


def _choose_arch(tags: Iterable[Tag], machines: Iterable[str]) -> str | None:
    found = sorted(set(machines), reverse=True)
    tagged = [arch for arch in found if any(tag.platform.endswith(arch) for tag in tags)]
    return next(iter(tagged or found), None)


def _mismatches(tags: Iterable[Tag], arch: str | None, libraries: list[str]) -> list[str]:
    platforms = sorted({tag.platform for tag in tags} - {"any"})
    if arch and platforms and not any(platform.endswith(arch) for platform in platforms):
        return [message("wheels.library_arch", library=libraries[0], arch=arch, tag=platforms[0])]
    return []


def _broken_promises(tags: Iterable[Tag], glibc: str | None) -> list[str]:
    for platform in sorted({tag.platform for tag in tags}):
        numbered = re.match(r"manylinux_(\d+)_(\d+)", platform)
        promised = (
            ".".join(numbered.groups()) if numbered else _LEGACY_TAGS.get(platform.split("_")[0])
        )
        if promised and glibc and Version(glibc) > Version(promised):
            return [message("wheels.glibc", tag=platform, promised=promised, needed=glibc)]
    return []


def _hidden_architecture(tags: Iterable[Tag], arch: str | None) -> list[str]:
    if arch and any(tag.platform == "any" for tag in tags):
        return [message("wheels.any_platform", arch=arch)]
    return []


def _floor(libraries: Iterable[Library], prefix: str) -> str | None:
    needed = (
        re.fullmatch(rf"{prefix}_(\d+(?:\.\d+)*)", v) for lib in libraries for v in lib.versions
    )
    return max((match[1] for match in needed if match), key=Version, default=None)


def _operator_list(members: list[str]) -> str | None:
    names = [name for f in built_in_frameworks().values() for name in f.operator_lists]
    return next((m for name in names for m in members if m.endswith(f"/{name}")), None)


def _listed_operators(wheel: zipfile.ZipFile, member: str | None) -> tuple[list[str], list[str]]:
    """A plugin's own list: the framework's operators that it supports, and those that it adds."""
    try:
        lists = yaml.load(read_member(wheel, member), TEXT_LOADER) if member else {}
        supported, custom = (
            [
                str(entry["func"] if isinstance(entry, dict) else entry).partition("(")[0].strip()
                for entry in lists.get(key) or ()
            ]
            for key in ("supported", "custom")
        )
    except (yaml.YAMLError, AttributeError, KeyError) as error:
        raise ValueError(
            message("wheels.damaged", member=member, error=type(error).__name__)
        ) from None
    return supported, custom
