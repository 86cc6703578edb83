"""Hold a call to CANN against what the chip and the function are known to accept."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple, Sequence

from ..outcomes import Event
from ..sentences import message


class Argument(NamedTuple):
    """A tensor that is not empty, as CANN receives it."""

    position: str
    """Among the arguments that are not floating-point numbers."""
    dtype: str
    rank: str


def check_call(call: Event, arguments: Sequence[Argument], limits: Any) -> list[Event]:
    """Return a `refused` event that cites a rule, or an `unchecked` one if there is no rule.

    `limits` has the `chip`, the dtypes that it `lacks`, and the rules of CANN's `functions`.
    """
    rule = limits["functions"].get(call.name)
    for refusal in _refusals(call.name, arguments, limits, rule):
        return [call._replace(kind="refused", name=refusal)]
    return [] if rule else [call._replace(kind="unchecked")]


def _refusals(name: str, arguments: Sequence[Argument], limits: Any, rule: Any) -> Iterator[str]:
    common = {"function": name, "chip": limits["chip"]}
    for argument in arguments:
        if argument.dtype in limits["lacks"]:
            yield message("probe.limit.chip", dtype=argument.dtype, **common)
    if not rule:
        return
    common["source"] = rule["source"]
    if rule.get("absent"):
        yield message("probe.limit.absent", **common)
    for position, dtype, rank in arguments:
        limit = rule.get("tensors", {}).get(position, {})
        if dtype != "other" and dtype not in limit.get("dtypes", [dtype]):
            values = {"name": limit["name"], "dtype": dtype, "dtypes": ", ".join(limit["dtypes"])}
            yield message("probe.limit.dtype", **values, **common)
        least, most = limit.get("ranks", (int(rank), int(rank)))
        if not least <= int(rank) <= most:
            values = {"name": limit["name"], "rank": rank, "least": least, "most": most}
            yield message("probe.limit.rank", **values, **common)
