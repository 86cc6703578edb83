"""Whether a job fits in a card's memory. docs/validation.md has the evidence for the margin."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from harness.catalog.memory import GIB, Card
from harness.check.answer import Answer, Memory
from harness.check.notices import Notice
from harness.files import format_size
from harness.payload.schema import MemoryUse, ScriptRun

# What is not measured: the operators' workspaces, which grow with the job, and CANN's and HCCL's own.
SHARE_OF_PEAK = 0.1
FOR_ONE_RANK, FOR_SEVERAL_RANKS = GIB, 3 * GIB
_FEW_STEPS = (
    "the second optimizer step usually needs more memory than the first, so the peak is not final"
)


def with_memory(
    answer: Answer, run: ScriptRun, card: Card | None, cards: int | None, is_measured: bool
) -> Answer:
    """Add the memory to an answer. `cards` is the number that the user asked about."""
    use = run["memory"]
    if not (use and card):
        why = _why_not_measured(run, card, is_measured)
        return replace(answer, memory_note=why and f"Its memory was not measured, because {why}.")
    is_cut_short = run["steps"] == 1 and run["ending"] in ("steps", "time")
    memory = _measure(use, card, run["world_size"], is_cut_short)
    lack = use["ran_out"]
    has_its_cards = not cards or run["world_size"] <= cards
    if lack and lack["steered"]:
        pass  # The zeros may be the cause.
    elif lack and (not lack["went_on"] or _failed_of_it(run)):
        needed = max(memory.peak, lack["needed"], use["unlimited"] or 0)
        memory = replace(memory, verdict="too-large", peak=needed)
    elif lack or memory.peak + memory.margin > memory.capacity:
        memory = replace(memory, verdict="near")
    elif has_its_cards and (answer.is_complete or answer.ending == "unported"):
        memory = replace(memory, verdict="fits")
    warnings = [Notice("few-steps", f"{_FEW_STEPS}; let the job take two steps")] * is_cut_short
    return replace(
        answer,
        memory=memory,
        memory_note=" ".join([*_explain(memory, use, card), *_remarks(run, use, card, cards)]),
        warnings=[*answer.warnings, *warnings],
    )


def _failed_of_it(run: ScriptRun) -> bool:
    """A test runner goes on to its other tests, and names the error at its end."""
    said = "\n".join([run["error"], *run["output"]])
    return run["ending"] == "failed" and bool(re.search("OutOfMemory|out of memory", said))


def _why_not_measured(run: ScriptRun, card: Card | None, is_measured: bool) -> str:
    if not run["has_worked"]:
        return ""
    if not is_measured:
        return "that is done only for torch"
    if run["replayed"]:
        return "the job keeps its tensors on the CPU"
    if not card:
        return "the catalog has no `cards` for this chip"
    return "the plugin's allocator counted nothing"


def _measure(use: MemoryUse, card: Card, ranks: int, is_cut_short: bool) -> Memory:
    """With no verdict yet. What may be added to the peak on a card is part of the margin."""
    most = use["shared"] + (use["state"] if is_cut_short else 0)
    own = card.in_use + (FOR_SEVERAL_RANKS if ranks > 1 else FOR_ONE_RANK)
    return Memory(
        verdict=None,
        capacity=card.capacity,
        peak=use["peak"],
        margin=most - use["peak"] + int(most * SHARE_OF_PEAK) + own,
        reserved=use["reserved"],
        card_memory=card.label,
        where=use["ran_out"]["where"] if use["ran_out"] else "",
    )


def _explain(memory: Memory, use: MemoryUse, card: Card) -> Iterator[str]:
    peak, capacity, margin = map(format_size, (memory.peak, memory.capacity, memory.margin))
    size = f"the {capacity} that a {card.label / GIB:g} GB card has for each chip"
    at, lack = memory.where and f" at {memory.where}", use["ran_out"]
    if memory.verdict == "too-large":
        yield f"It ran out of memory{at}: it needs at least {peak}, and cannot get that from {size}."
        if memory.peak + card.in_use < memory.capacity:
            yield "If its free memory is in pieces, set PYTORCH_NPU_ALLOC_CONF=expandable_segments:True."
        yield "Use a smaller batch or activation checkpointing, or shard the model over more cards."
    elif lack and not memory.verdict:
        yield f"It ran out of {size}{at}, but a tensor with no values may have led it there."
    elif lack:
        yield (
            f"It ran out of {size}{at} and went on, as a search for a batch size does. It then "
            f"works at the card's limit, with at least {peak}, so a card may give another result."
        )
    elif memory.verdict == "near":
        yield (
            f"It needs at least {peak} of {size}. That does not leave the margin of {margin} for "
            "what is not measured, so only a card can tell whether it fits."
        )
    elif memory.verdict == "fits":
        yield f"It needs at least {peak} of {size}."
        yield f"It fits, also with a margin of {margin} for what is not measured."
    else:
        yield f"What was seen needs at least {peak} of {size}, which does not show that it fits."


def _remarks(run: ScriptRun, use: MemoryUse, card: Card, cards: int | None) -> Iterator[str]:
    ranks = run["world_size"]
    if cards and ranks > cards:
        yield f"Its launcher started {ranks} ranks, which is more than --cards {cards}."
    elif cards and (used := max(ranks, use["devices"])) < cards:
        yield f"It used only {used} of its {cards} cards."
    if use["shared"] > use["peak"]:
        yield "Several processes used one card at a time, so the margin includes the others' peaks."
    if run["steps"] == 1 and run["ending"] == "finished" and use["state"]:
        yield f"In a longer run {_FEW_STEPS}."
    if card.assumed:
        yield "The card's size is assumed, because no report of it is known."
