"""Signatures as text. This needs only the standard library, so the harness can check a baseline."""

from __future__ import annotations

import re
from typing import Any

UNREADABLE = "(...)"
OPERATOR = "func: "


def read_baseline(data: Any) -> dict[str, str]:
    """From api.json, `inspect --json` or torch_npu's schema file. Raises ValueError."""
    entries = data.get("api", data) if isinstance(data, dict) else None
    if not isinstance(entries, dict):
        raise ValueError("it is not a JSON object of names and signatures")
    found = {}
    for name, entry in entries.items():
        signature = entry.get("signature") if isinstance(entry, dict) else entry
        if name.startswith(OPERATOR):
            found[name] = UNREADABLE  # An operator's schema: only its presence is checked.
        elif (
            re.fullmatch(r"\w+(\.\w+)+", name)
            and isinstance(signature, str)
            and signature.startswith("(")
        ):
            found[name] = signature
    if not found:
        raise ValueError("it has no dotted name with a signature")
    return found


def parameters(signature: str) -> list[tuple[str, bool]]:
    """Each name, and whether it is optional. Annotations and defaults print differently by version."""
    text = re.sub(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|->""", "", signature)
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([{<") - (character in ")]}>")
        if depth == 0:
            break
        if depth == 1 and character == ",":
            parts.append("")
        elif depth == 1 and character != "(":
            parts[-1] += character
    found = [(re.split("[:=]", part)[0].strip(), "=" in part) for part in parts if part.strip()]
    return [entry for entry in found if entry[0] not in ("self", "cls", "/")]


def breaks(was: str, now: str) -> bool:
    """Whether a call that fitted the old signature may not fit the new one."""

    def read(signature: str) -> tuple[list[str], dict[str, bool], set[int]]:
        found = parameters(signature)
        names = [name for name, _ in found]
        end = next((n for n, name in enumerate(names) if name.startswith("*")), len(names))
        stars = {name.count("*") for name in names if name.startswith("*") and name != "*"}
        return names[:end], {name: optional for name, optional in found if name[0] != "*"}, stars

    (old_order, old, old_stars), (order, new, stars) = read(was), read(now)
    moved = order[: len(old_order)] != old_order[: len(order) if 1 in stars else None]
    lost = set(old) - set(new) and 2 not in stars
    required = any(not optional and old.get(name, True) for name, optional in new.items())
    return bool(moved or lost or required or old_stars - stars)
