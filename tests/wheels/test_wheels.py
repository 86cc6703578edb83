"""Reading wheels."""

import inspect
import json

import pytest
import standin
from support import wheel_bytes

from harness.wheels.public_api import public_api

ARM_ELF = b"\x7fELF\x02\x01\x01".ljust(18, b"\0") + (183).to_bytes(2, "little") + bytes(44)


@pytest.mark.parametrize(
    "parameters",
    ["()", "(a, b=1, /, c: int = 2, *rest, d, e: str = 'x', **more) -> int", "(*, a=None)"],
)
def test_signatures_read_as_python_prints_them(parameters):
    source, scope = f"def f{parameters}: pass", {}
    exec(source, scope)
    assert public_api(["m.py"], lambda _: source.encode()) == {
        "m.f": str(inspect.signature(scope["f"]))
    }


def test_the_api_is_what_is_exported():
    sources = {
        "p/__init__.py": "from os import getcwd\nfrom ._impl import hidden as shown\nfrom .all import *",
        "p/_impl.py": "from . import shown\ndef hidden(x): pass\ndef other(): pass",
        "p/all.py": "__all__ = ['C']\n__all__ += ['late']\ndef unlisted(): pass\nif True:\n  def late(): pass\n"
        "class C:\n  def __init__(self, n=1): pass\n  def run(self): pass\n  def _no(self): pass",
        "p/broken.py": "def (",
    }
    members = {"C": "(n=1)", "C.run": "(self)", "late": "()"}
    assert public_api(sources, lambda name: sources[name].encode()) == {
        "p.shown": "(x)",
        **{
            f"{module}.{name}": signature
            for module in ("p", "p.all")
            for name, signature in members.items()
        },
    }


def test_inspect_reads_native_code(project, tmp_path):
    cann = standin.library(tmp_path / "libascendcl.so", "void aclInit() {}")
    code = """
        void aclInit(); int getentropy(); __attribute__((weak)) void aclOptional();
        void TouchCustomKernelSymbolFor_relu_grad_npu_ALL_LAYOUT() { aclInit(); aclOptional(); getentropy(); }"""
    library = standin.library(tmp_path / "libp.so", code, cann, "-lc").read_bytes()
    name = "p-1.0-py3-none-manylinux2014_x86_64.whl"
    (project.path / name).write_bytes(
        wheel_bytes("p", files={"p/libp.so": library, "p/aicpu.so": ARM_ELF})
    )
    wheel = json.loads(project.cli("inspect", name, "--json").stdout)
    assert (wheel["arch"], wheel["glibc"], wheel["needs"]) == (
        "x86_64",
        "2.25",
        ["libascendcl.so", "libc.so.6"],
    )
    assert (wheel["cann_symbols"], wheel["declared_ops"]) == (["aclInit"], ["relu_grad"])
    assert "promises glibc 2.17, but the code needs 2.25" in wheel["warnings"][0]


@pytest.mark.parametrize(
    ("name", "content", "code", "message"),
    [
        ("a-1.0-py3-none-any.whl", b"junk", 2, "is not a readable wheel"),
        ("a.whl", wheel_bytes("a"), 2, "is not a readable wheel"),
        (
            "a-1.0-py3-none-any.whl",
            wheel_bytes("a", files={"a.so": ARM_ELF[:24]}),
            2,
            "damaged ELF file",
        ),
        (
            "a-1.0-py3-none-linux_x86_64.whl",
            wheel_bytes("a", files={"a.so": ARM_ELF}),
            1,
            "wrong architecture: aarch64",
        ),
    ],
    ids=["junk", "name", "cut", "arch"],
)
def test_bad_wheels_are_named(project, name, content, code, message):
    (project.path / name).write_bytes(content)
    done = project.cli("inspect", name, code=code)
    assert message in done.stdout + done.stderr
