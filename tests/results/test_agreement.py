"""A card's result against the trace of the same cell."""

import pytest
from records import plugin_cell, trace

from harness.results.agreement import agreements, from_cards

pytestmark = pytest.mark.rules


def card(ops, **more):
    return plugin_cell("verified", ops=ops, **{"device": "ascend", **more})


def traced(ops, settings=(), **more):
    return plugin_cell("traced", trace=trace(ops, **dict(settings)), **more)


@pytest.mark.parametrize(
    ("ours", "measured", "kind"),
    [
        ("dispatched", "native", None),
        ("dispatched", "narrowed", None),
        ("fallback", "fallback", None),
        ("rejected", "unsupported", None),
        *(("dispatched", o, "missed") for o in ("fallback", "unsupported", "wrong", "crash")),
        ("fallback", "native", "false-alarm"),
        ("rejected", "narrowed", "false-alarm"),
        ("rejected", "fallback", "other-fault"),
        ("fallback", "timeout", "other-fault"),
    ],
)
def test_each_pair_of_outcomes(ours, measured, kind):
    (found,) = agreements([card({"add bool": measured})], [traced({"add bool": ours})])
    assert (found.same, found.total, list(found.counts)) == (int(not kind), 1, [kind] * bool(kind))


def test_a_case_that_one_side_lacks_or_left_undecided_is_not_counted():
    measured = card(dict.fromkeys(["add bool", "mul bool", "sub bool"], "native"))
    ours = traced({"add bool": "dispatched", "mul bool": "undecided", "div bool": "fallback"})
    (found,) = agreements([measured], [ours])
    assert (found.same, found.total) == (1, 1)


def test_only_a_real_card_is_compared():
    ops = {"add bool": "native"}
    real = card(ops)
    assert from_cards([card(ops, device="reference"), card(ops, emulated=True), real]) == [real]


@pytest.mark.parametrize("other", [{"chip": "310p"}, {"cann": "9.0.0"}, {"plugin": "2.9.0.post1"}])
def test_the_trace_of_other_software_or_another_chip_is_not_used(other):
    ours = traced({"add bool": "dispatched"}, **other)
    assert list(agreements([card({"add bool": "native"})], [ours])) == []


def test_the_cards_own_architecture_is_preferred_but_not_needed():
    measured = card({"add bool": "native"}, arch="aarch64")
    x86, arm = (traced({"add bool": "dispatched"}, arch=arch) for arch in ("x86_64", "aarch64"))
    for traces, best in (([x86], x86), ([arm, x86], arm), ([x86, arm], arm)):
        assert [found.traced for found in agreements([measured], traces)] == [best]


def test_a_card_with_jit_compile_off_is_not_compared_with_the_chips_default_path():
    measured = card({"add bool": "native"}, chip="310p")
    measured.ops["settings"] = {"jit_compile": False}
    usual = traced({"add bool": {"outcome": "dispatched", "calls": ["Add"]}}, chip="310p")
    off = traced({"add bool": "dispatched"}, {"jit_compile": False}, chip="310p")
    assert list(agreements([measured], [usual])) == []
    assert [found.traced for found in agreements([measured], [usual, off])] == [off]
