"""A wheel is read in bounded memory, and a host that runs short is no verdict on it."""

import ast
import tempfile
import tracemalloc
import zipfile

import pytest
from support import wheel_bytes

from harness.errors import InfrastructureError
from harness.wheels import limits
from harness.wheels.inspection import inspect_wheel
from harness.wheels.limits import MIB, LimitError

ELF = b"\x7fELF\x02\x01\x01".ljust(18, b"\0") + (62).to_bytes(2, "little") + bytes(44)
NAME = "a-1.0-py3-none-linux_x86_64.whl"
TABLE = "a/op_impl/ai_core/tbe/config/ascend910b/aic-ascend910b-ops-info.json"


@pytest.fixture
def wheel(project):
    def write(files, claimed_size=None):
        path = project.path / NAME
        path.write_bytes(wheel_bytes("a"))
        with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
                archive.getinfo(name).file_size = claimed_size or len(content)
        return path

    return write


@pytest.mark.parametrize(
    ("members", "size", "message"),
    [
        (["a/m.py"], 8 * MIB, "a/m.py unpacks to 8,388,608 bytes, over the limit of 6 MiB"),
        (["a/lib.so"], 4097 * MIB, "a/lib.so unpacks to .* limit of 4,096 MiB"),
        (["a/npu_native_functions.yaml"], 3 * MIB, "functions.yaml unpacks to .* limit of 2 MiB"),
        ([TABLE], 17 * MIB, "info.json unpacks to .* limit of 16 MiB"),
        ([TABLE, "a/version.info"], 3 * MIB, "version.info unpacks to .* limit of 2 MiB"),
        ([f"m{n}.py" for n in range(30)], 5 * MIB, "modules unpack to .* limit of 128 MiB"),
        ([f"l{n}.so" for n in range(5)], 4000 * MIB, "files unpack to .* limit of 16,384 MiB"),
    ],
)
def test_sizes_are_refused_from_the_directory(wheel, monkeypatch, members, size, message):
    path = wheel(dict.fromkeys(members, b""), claimed_size=size)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(LimitError, match=message):
        inspect_wheel(path, NAME)


def test_too_many_files_are_refused(wheel, monkeypatch):
    monkeypatch.setattr(limits, "MOST_MEMBERS", 4)
    with pytest.raises(LimitError, match="5 files, over the limit of 4"):
        inspect_wheel(wheel({"b": b""}), NAME)


def test_dense_code_is_refused_and_long_documentation_is_read(wheel, project):
    wheel({"m.py": b"x=1\n" * 380_000})
    assert "m.py has 1,520,000 tokens" in project.cli("inspect", NAME, code=2).stderr
    documented = b'def f():\n """' + b"a b\n" * 600_000 + b'"""'
    assert inspect_wheel(wheel({"m.py": documented}), NAME).api == {"m.f": "()"}


def test_a_large_library_is_not_held_in_memory(wheel):
    path = wheel({"a.so": ELF + bytes(40 * MIB)})
    tracemalloc.start()
    found = inspect_wheel(path, NAME)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.libraries == {"a.so": []}
    assert peak < 10 * MIB


def test_a_full_disk_is_no_verdict(wheel, monkeypatch):
    path = wheel({"a.so": ELF + bytes(40 * MIB)})
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: open("/dev/full", "w+b"))  # noqa: SIM115
    with pytest.raises(InfrastructureError, match=r"a.so .* the disk is full .* TMPDIR"):
        inspect_wheel(path, NAME)


def test_a_lack_of_memory_is_no_verdict(wheel, monkeypatch):
    def parse(_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(ast, "parse", parse)
        with pytest.raises(InfrastructureError, match="not enough memory"):
            inspect_wheel(wheel({}), NAME)
