"""The files of the recording toolkit, which stands in for CANN in a build.

Its headers are those that a torch-npu wheel ships. Each library only defines the names that CANN's
library of that name has, and passes them on to the recording runtime when a program loads it.
"""

from __future__ import annotations

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

FOLDER = "Ascend"
USUAL_PLACE = "/usr/local/Ascend"
_HEADER = re.compile(r"torch_npu/include/third_party/(?:acl|hccl)/inc/([\w/]+\.h)")
_DECLARATION = re.compile(
    rb"(?:_VISIBILITY|_API|extern)[^;(){}#]*?\b((?:acl|Hccl)\w+)\s*\(", re.ASCII
)
# By the name of the header. Any other function is in libascendcl.
_LIBRARIES = {
    "acl_cblas": "acl_cblas",
    "acl_dvpp": "acl_dvpp",
    "acl_fv": "acl_retr",
    "acl_op_compiler": "acl_op_compiler",
    "acl_prof": "msprofiler",
    "acl_tdt": "acl_tdt_channel",
    "acl_tdt_queue": "acl_tdt_queue",
    "hccl": "hccl",
}
_OF_NNOPBASE = re.compile(r"acl(Create|Destroy)(Tensor|Scalar|\w+Array|\w+List)")
_UNSUPPORTED = 200006  # ACL's code, for a function that the recording runtime lacks.
# A build stopped at something that only a real CANN has. The first that matches gives the reason.
MISSING_PARTS = {
    "stages.needs_ascend_c": r"(?i)\b(ascendc\w*|kernel_operator\.h|bisheng|ccec|msopgen|tikcpp\w*|opc)\b"
    r".*(No such file|not found|does not exist)|(not find|cannot find|No such file|ascendc_kernel_cmake)"
    r".*(\b|-l)(ascendc|bisheng|ccec|tikcpp)|ascendc\w*\.cmake|Unknown CMake command .ascendc"
    r'|provided by "?ASC\b|CMAKE_ASC_COMPILER',
    "stages.needs_real_cann": r"\b(acl\w*|atb|hccl|opdev|tiling|register|exe_graph|platform|runtime)/"
    r"\S+\.h: No such file|(acl|Hccl|ACL_|HCCL_)\w+\S? (was not declared|undeclared|does not name)"
    r"|implicit declaration of function \S?(acl|Hccl)|undefined reference to \S?(acl|Hccl|ge::|atb::)"
    r"|cannot find -l(ascend|acl|atb|asdops|ge_|graph|tiling|platform|register|runtime|opapi|exe_graph)"
    r"|/Ascend/\S+.*(No such file|does not exist|needed by)|(No such file|cannot find).*/Ascend/"
    r"|/Ascend/\S+\.h:[\d:]+ error"
    r"|No module named '(te|tbe|acl|op_\w+)'|npu-smi: (command )?not found",
}


def read_headers(wheel: Path) -> dict[str, bytes]:
    """By their paths in CANN's include folder."""
    with zipfile.ZipFile(wheel) as archive:
        found = filter(None, map(_HEADER.fullmatch, archive.namelist()))
        return {match[1]: _as_in_cann(archive.read(match[0])) for match in found}


def _as_in_cann(header: bytes) -> bytes:
    """The wheel's copies have include paths of its own, and a constant that C cannot read."""
    header = re.sub(rb"third_party/(?:acl|hccl)/inc/", b"", header)
    return re.sub(rb"(?m)^constexpr (?=int32_t )", b"static const ", header)


def toolkit_files(
    headers: Mapping[str, bytes], named: Iterable[str], libraries: Iterable[str]
) -> dict[str, bytes]:
    """What make_toolkit.sh needs. `named` and `libraries` are what the torch-npu wheel uses of CANN."""
    functions: dict[str, set[str]] = defaultdict(set, {name: set() for name in libraries})
    for path, text in headers.items():
        library = _LIBRARIES.get(PurePosixPath(path).stem, "ascendcl")
        functions[f"lib{library}.so"].update(name.decode() for name in _DECLARATION.findall(text))
    functions["libopapi.so"].update(name for name in named if name.startswith("aclnn"))
    functions["libnnopbase.so"].update(filter(_OF_NNOPBASE.fullmatch, named))
    sources = {
        f"libraries/{library}.c": "".join(
            f"int {name}(void) {{ return {_UNSUPPORTED}; }}\n" for name in sorted(names)
        ).encode()
        for library, names in functions.items()
    }
    return {**sources, **{f"include/{path}": text for path, text in headers.items()}}
