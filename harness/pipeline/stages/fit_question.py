"""Decide how a model is tried: the numbers of cards, vLLM's options, and the margins.

These figures come from public logs of real cards, which docs/validation.md summarises.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.catalog.memory import GIB, Card
from harness.errors import InputError
from harness.matrix.serve_options import ServeOptions, read_options
from harness.payload.probes.fit.search import Question, Setup
from harness.pipeline.stages.model_files import MODELSLIM, Model

NO_MEDIA = '--limit-mm-per-prompt={"image": 0, "video": 0, "audio": 0}'
"""A multimodal model starts without its processor if it is given only text."""
_MOST_SERVERS = 4
_USUAL_SHARE = 0.92  # vLLM's default for --gpu-memory-utilization.
# vllm-project/vllm-ascend docs/source/tutorials/models/Qwen3-Next.md at v0.23.0, and issue 5020
_HIGHEST_SHARES = {"qwen3_next": 0.8}
# vllm-project/vllm-ascend docs/source/tutorials/models/Qwen3-Dense.md and quick_start.md at v0.23.0
_CONTEXT_ON_310P = 16384
_GRAPHS_ON_310P = {"ascend_compilation_config": {"enable_npugraph_ex": False}}
_GRAPH_OPTIONS = {"--compilation-config", "-cc"}
_EXPERTS = ("num_experts", "n_routed_experts", "num_local_experts", "moe_num_experts")


@dataclass(frozen=True, kw_only=True)
class Wanted:
    cards: int | None = None
    """Try only this many. Without it, the fewest that fit are looked for."""
    card_memory: int | None = None
    """The size on the card's label, in bytes. The default is the chip's usual card."""
    arguments: tuple[str, ...] = ()
    """Further options of `vllm serve`."""


def cards_in_server(chip: str) -> int:
    """As vLLM counts them: an A3 module and an Atlas 300I Duo are two each."""
    return 16 if chip == "a3" else 8


def margin_for(chip: str, cards: int) -> int:
    """What CANN, HCCL and the operators' workspaces are taken to need of the KV cache."""
    return ((3 if chip == "310p" else 1) + (3 if cards > 1 else 0)) * GIB


def fixed_cards(wanted: Wanted) -> int | None:
    """The number of cards that the user has chosen, in either way."""
    in_options = read_options(wanted.arguments).cards
    if wanted.cards and in_options and wanted.cards != in_options:
        raise InputError(
            f"--cards {wanted.cards} differs from vLLM's --tensor-parallel-size {in_options}; "
            "give only one of them"
        )
    return wanted.cards or in_options


def _uses_graphs(chip: str, options: ServeOptions) -> bool:
    """The 310P needs settings of its own for graphs, so it gets them only on request."""
    if options.eager is not None:
        return not options.eager
    return chip != "310p" or bool(options.given & _GRAPH_OPTIONS)


def make_question(
    model: Model, wanted: Wanted, chip: str, card: Card, lacks_dtypes: Sequence[str]
) -> Question:
    options = read_options(wanted.arguments)
    share = _highest_share(model, card, _uses_graphs(chip, options))
    usual: dict[str, str | None] = {}
    if "bfloat16" in lacks_dtypes:
        usual["--dtype"] = "float16"
    if chip == "310p" and _uses_graphs(chip, options):
        usual["--additional-config"] = json.dumps(_GRAPHS_ON_310P)
    elif chip == "310p":
        usual["--enforce-eager"] = None
    if MODELSLIM in model.files:
        usual["--quantization"] = "ascend"
    if share < _USUAL_SHARE:
        usual["--gpu-memory-utilization"] = f"{share:g}"

    # JSON is often pasted on several lines, and the command must be one.
    given = [word.replace("\n", " ") for word in wanted.arguments]

    def setup(cards: int) -> Setup:
        own = {"--tensor-parallel-size": str(cards)} if cards > 1 else {}
        if cards > cards_in_server(chip):
            own["--distributed-executor-backend"] = "ray"
        added = [pair for pair in (own | usual).items() if pair[0] not in options.given]
        arguments = [*(word for pair in added for word in pair if word), *given]
        return {"cards": cards, "arguments": arguments, "margin": margin_for(chip, cards)}

    adjustable = ["--max-model-len", *(["--max-num-seqs"] if _uses_graphs(chip, options) else [])]
    adjustable = [name for name in adjustable if name not in options.given]
    cards = fixed_cards(wanted)
    return {
        "setups": list(map(setup, [cards] if cards else _counts(model, chip))),
        "capacity": card.capacity,
        "highest_share": share,
        "lacks_dtypes": list(lacks_dtypes),
        "adjustable": adjustable,
        "first_context": _CONTEXT_ON_310P * (chip == "310p" and "--max-model-len" in adjustable),
        "graphs": _uses_graphs(chip, options),
        "only_here": list(_only_here(model, chip, options)),
    }


def _only_here(model: Model, chip: str, options: ServeOptions) -> Iterator[str]:
    if options.eager is None and _uses_graphs(chip, options):
        yield "--enforce-eager"  # Capturing graphs takes minutes.
    if not options.trusts_code:
        yield "--no-trust-remote-code"
    if model.lacks_processor and not options.is_text_only:
        yield NO_MEDIA


def _counts(model: Model, chip: str) -> list[int]:
    """The powers of two that divide the attention heads."""
    heads, most = model.config.get("num_attention_heads"), _MOST_SERVERS * cards_in_server(chip)
    counts = [2**power for power in range(most.bit_length())]
    return [count for count in counts if not isinstance(heads, int) or heads % count == 0]


def _highest_share(model: Model, card: Card, graphs: bool) -> float:
    """Graphs are captured after the KV cache has its size, so they need memory outside vLLM's share."""
    has_experts = any(map(model.config.get, _EXPERTS))
    outside = (0.5 if not graphs else 3 if has_experts else 1) * GIB
    share = math.floor(100 * (card.capacity - card.in_use - outside) / card.capacity) / 100
    return min(share, _HIGHEST_SHARES.get(str(model.config.get("model_type")), 1))
