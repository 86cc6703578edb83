"""The file name of a wheel variant, which has one part more than installers know."""

from __future__ import annotations

import re

# Only a build tag starts with a digit, so the parts are never in doubt.
_VARIANT = re.compile(r"([^-]+-[^-]+(?:-\d[^-]*)?-[^\d-][^-]*-[^-]+-[^-]+)-[0-9a-z._]+\.whl")


def installable_name(name: str) -> str:
    """Return the name under which pip, uv and `packaging` take the same file."""
    variant = _VARIANT.fullmatch(name)
    return f"{variant[1]}.whl" if variant else name
