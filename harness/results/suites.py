"""The words for where a project's own tests ran."""

from __future__ import annotations

from harness.messages import message

_PLACES = {
    "card": "tests.on_card",
    "stand-in": "tests.on_stand_in",
    "recording": "tests.on_recording",
    "none": "tests.on_nothing",
}


def describe_place(device: str) -> str:
    return message(_PLACES.get(device, _PLACES["none"]))
