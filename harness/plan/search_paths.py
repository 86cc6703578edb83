"""The variables that list folders or libraries. A target's value adds to these, and never replaces them."""

from __future__ import annotations

from collections.abc import Callable, Mapping

SEARCH_PATHS = (
    *("PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "LIBRARY_PATH", "CPATH"),
    *("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "PKG_CONFIG_PATH", "CMAKE_PREFIX_PATH"),
    "ASCEND_CUSTOM_OPP_PATH",
)


def added_to(present: Callable[[str], str | None], env: Mapping[str, str]) -> dict[str, str]:
    """Return `env`, with the present value of each search path after the new one."""
    return {
        name: ":".join(filter(None, (value, present(name)))) if name in SEARCH_PATHS else value
        for name, value in env.items()
    }


def in_sandbox(present: Callable[[str], str | None], env: Mapping[str, str]) -> dict[str, str]:
    """As `added_to`. The first folder of a sandbox's PATH has the cell's Python, and stays first."""
    joined = added_to(present, env)
    if "PATH" in joined:
        joined["PATH"] = f"{(present('PATH') or '').partition(':')[0]}:{joined['PATH']}"
    return joined
