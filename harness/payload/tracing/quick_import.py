"""Shorten the import of a framework. The job finds the same modules afterwards."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
import inspect
import os
import sys
import threading
from typing import Any, Iterator

from ..garbage import lasting_objects


@contextlib.contextmanager
def importing_quickly(framework: str) -> Iterator[None]:
    with lasting_objects():
        if framework == "torch":
            _find_modules_by_name()
            with contextlib.suppress(Exception):  # The import itself will say what is wrong.
                _load_on_two_cores()
        yield


def _load_on_two_cores() -> None:
    """Load torch's libraries while Python imports SymPy, which the plugin needs in any case."""
    spec = importlib.util.find_spec("torch")
    folder = os.path.join(os.path.dirname(str(spec and spec.origin)), "lib")
    dlopen = ctypes.CDLL(None).dlopen  # Unlike ctypes.CDLL(path), it lets other threads run.

    def load() -> None:
        """The order and the scopes are torch's own."""
        if dlopen(os.fsencode(f"{folder}/libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
            dlopen(os.fsencode(f"{folder}/libtorch_cpu.so"), os.RTLD_NOW)

    # A process loads one library at a time, so those that SymPy needs come first.
    for name in ("mpmath", "decimal", "subprocess", "unicodedata"):
        importlib.import_module(name)
    loader = threading.Thread(target=load, name="loader")
    loader.start()
    try:
        importlib.import_module("sympy")
    finally:
        loader.join()


def _find_modules_by_name() -> None:
    """torch asks which module registers each operator, and Python resolves every module's path for it."""
    search = inspect.getmodule

    @functools.wraps(search)
    def getmodule(object: Any, _filename: Any = None) -> Any:
        if inspect.isframe(object) and "/site-packages/torch" in object.f_code.co_filename:
            module = sys.modules.get(object.f_globals.get("__name__", ""))
            if getattr(module, "__file__", None) == object.f_code.co_filename:
                return module
        return search(object, _filename)

    inspect.getmodule = getmodule
