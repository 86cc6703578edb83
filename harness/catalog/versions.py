"""The order of CANN and driver versions, which PEP 440 cannot express: 8.0.RC3 < 8.0.0."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field

_FORM = re.compile(
    r"(?P<major>\d{1,4})(?:\.(?P<minor>\d{1,4})"
    r"(?:\.(?P<kind>T|RC)?(?P<number>\d{1,4})(?:\.(?P<patch>\d{1,4}))?"
    r"(?:(?P<mark>[.-])(?P<preview>alpha|beta)\.?(?P<serial>\d{1,4}))?)?)?",
    re.IGNORECASE | re.ASCII,
)
_KINDS = {"T": 0, "RC": 1, "": 2}
_PREVIEWS = {"alpha": 0, "beta": 1, "": 2}


@dataclass(frozen=True, order=True)
class CannVersion:
    """`key` is short for a bare line such as 8.0, which stands for all of its releases."""

    key: tuple[int, ...]
    text: str = field(compare=False)

    @property
    def is_preview(self) -> bool:
        """An alpha, a beta or an interim build. A release such as 8.3.RC1 is none."""
        return self.key[2:3] == (_KINDS["T"],) or self.key[5:6] < (_PREVIEWS[""],)


@functools.lru_cache(maxsize=4096)
def parse_cann(text: str) -> CannVersion:
    """Raises ValueError. Only the letter case of the text is tidied."""
    match = _FORM.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} is not a CANN version; write it like 8.3.RC1 or 8.5.0")
    part = match.groupdict("")
    key = [int(part[name]) for name in ("major", "minor") if part[name]]
    if part["number"]:
        preview, serial = part["preview"].lower(), int(part["serial"] or 0)
        if (part["mark"], preview) == (".", "beta"):  # The community name of the same release.
            preview, serial = "", 0
        kind = _KINDS[part["kind"].upper()]
        key += [kind, int(part["number"]), int(part["patch"] or 0), _PREVIEWS[preview], serial]
    tidy = re.sub(r"\.(rc|t)(?=\d)", lambda found: found[0].upper(), text.lower())
    return CannVersion(tuple(key), tidy)


def without_build(text: str) -> str:
    """Leave out the build number of a CANN or driver version, as in 24.1.rc3.b010."""
    return re.sub(r"(?i)\.(b|spc)\d.*", "", text)


def parse_driver(text: str) -> CannVersion:
    """Drivers are numbered as CANN is. A build number is left out."""
    try:
        return parse_cann(without_build(text))
    except ValueError:
        raise ValueError(f"{text!r} is not a driver version; write it like 24.1.RC3") from None


def dotted(version: str) -> str:
    """Restore the dot that people leave out of a CANN or driver version, as in "24.1 rc3"."""
    return re.sub(r"(?i)(?<=\d)(?:[ _-]?(?=rc\d|t\d)|[ _]?(?=alpha|beta|spc))", ".", version)
