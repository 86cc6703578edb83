"""The table of what each aclnn function accepts, and the command that scores it."""

import json
import re
import subprocess
import sys

import pytest
from records import plugin_cell, save, trace
from support import ROOT, SHARED, needs_shared

from harness.catalog import limits
from harness.catalog.load import load_catalog
from harness.payload.outcomes import Event
from harness.payload.tracing.limits import Argument, check_call

TABLE = json.loads(limits.TABLE.read_bytes())
RELEASES = ["8.5.0", "9.0.0", "9.1.0"]
ENTRIES = [(name, entry) for name, each in TABLE["functions"].items() for entry in each["entries"]]


def places(entry):
    """Return the pairs of release and chip for which an entry holds."""
    return [
        (release, chip)
        for releases, chips in entry["chips"].items()
        for release in releases.split()
        for chip in chips.split()
    ]


def test_the_table_names_its_sources_and_their_licence():
    assert "CANN Open Software License" in TABLE["licence"]
    assert limits.releases() == RELEASES
    for source in TABLE["sources"]:
        assert source["url"].endswith(source["repository"])
        assert re.fullmatch("[0-9a-f]{40}", source["commit"])


def test_every_entry_cites_a_file_of_a_source():
    sources = {(source["repository"], source["cann"]) for source in TABLE["sources"]}
    for name, entry in ENTRIES:
        files = TABLE["functions"][name]["files"]
        for release, _ in places(entry):
            [path] = [path for releases, path in files.items() if release in releases.split()]
            assert (path.partition("/")[0], release) in sources, name
            assert path.endswith(".cpp"), name


def test_a_function_has_at_most_one_entry_for_a_known_chip_and_release():
    chips = load_catalog().data.chips
    for name, function in TABLE["functions"].items():
        found = [place for entry in function["entries"] for place in places(entry)]
        assert re.fullmatch(r"aclnn\w+", name)
        assert 0 < len(found) == len(set(found)), name
        assert all(release in RELEASES and chip in chips for release, chip in found), name


def test_an_entry_is_either_absent_or_limits_some_tensors():
    for name, entry in ENTRIES:
        assert set(entry) in ({"chips", "absent"}, {"chips", "tensors"}), name
        assert entry.get("absent") or entry["tensors"], name


def test_every_tensor_has_known_dtypes_or_a_range_of_ranks():
    for name, entry in ENTRIES:
        for position, (tensor, letters, *ranks) in entry.get("tensors", {}).items():
            assert position.isdigit(), name
            assert tensor.isidentifier(), name
            assert letters or (letters is None and ranks), name
            assert set(letters or "") <= set(TABLE["dtypes"]), name
            assert not ranks or (len(ranks) == 2 and 0 <= ranks[0] <= ranks[1] <= 64), name


def test_no_main_input_is_limited_to_a_scalar():
    """A check of `dim` against the rank is easy to misread as "rank 0 to 0"."""
    for name, entry in ENTRIES:
        for tensor, _, *ranks in entry.get("tensors", {}).values():
            assert tensor not in ("self", "selfRef", "input", "x") or ranks != [0, 0], name


@pytest.mark.parametrize(
    ("cann", "expected"),
    [
        ("8.0.RC3", "8.5.0"),
        ("8.5.0", "8.5.0"),
        ("8.5.1", "8.5.0"),
        ("9.0.0-beta.1", "9.0.0"),
        ("9.0.1", "9.0.0"),
        ("9.1.0", "9.1.0"),
        ("10.0.0", "9.1.0"),
    ],
)
def test_a_release_uses_the_rules_of_its_line_or_of_the_line_before(cann, expected):
    assert limits.nearest_release(cann) == expected


def test_a_rule_cites_the_tag_and_the_file_of_its_release():
    assert limits.limits_for("910b", "9.0.1")["aclnnAbs"]["source"] == (
        "ops-math v9.0.0, math/abs/op_api/aclnn_abs.cpp"
    )


def test_a_chip_or_a_release_that_the_sources_lack_has_no_rule():
    assert limits.limits_for("310", "9.0.0") == {}
    assert limits.limits_for("950", "8.5.0") == {}
    assert "aclnnChunkGatedDeltaRule" in limits.limits_for("910b", "9.1.0")
    assert "aclnnChunkGatedDeltaRule" not in limits.limits_for("910b", "9.0.0")


# Each fact was read in the source. A tensor is position:dtype:rank.
@pytest.mark.parametrize(
    ("chip", "cann", "function", "tensor", "expected"),
    [
        ("910b", "9.0.0", "aclnnSoftmax", "0:bfloat16:4", []),
        ("310p", "9.0.0", "aclnnSoftmax", "0:bfloat16:4", ["refused"]),
        ("910b", "9.0.0", "aclnnSoftmax", "0:int64:4", ["refused"]),
        ("910b", "9.0.0", "aclnnSoftmax", "0:float32:9", ["refused"]),
        ("910b", "8.5.0", "aclnnMatmul", "1:bfloat16:2", []),
        ("910b", "8.5.0", "aclnnMatmul", "1:int32:2", ["refused"]),
        ("a3", "9.1.0", "aclnnConvolution", "0:float16:5", []),
        ("a3", "9.1.0", "aclnnConvolution", "0:float64:4", ["refused"]),
        # The range of `dim` does not limit the rank.
        ("910b", "9.1.0", "aclnnTopk", "0:float32:3", []),
        # Only the output is checked, because the input is cast to `dtype`.
        ("950", "9.0.0", "aclnnCumsum", "0:bool:2", []),
        ("950", "9.0.0", "aclnnCumsum", "3:bool:2", ["refused"]),
        # The check is on the promoted dtype, so a bool tensor may meet a float tensor.
        ("910b", "9.1.0", "aclnnRemainderTensorTensor", "0:bool:1", []),
        # The wider list is only for the 950.
        ("950", "9.1.0", "aclnnOneHot", "0:uint8:1", []),
        ("910b", "9.1.0", "aclnnOneHot", "0:uint8:1", ["refused"]),
        # `p` is a double, so the mask is at position 5 and not 6.
        ("a3", "9.1.0", "aclnnDropout", "5:bool:1", ["refused"]),
        # The definition narrows the dtypes for the 310P after it has added the 910B.
        ("910b", "9.1.0", "aclnnFFNV2", "0:bfloat16:2", []),
        ("910b", "9.0.0", "aclnnRmsNorm", "0:bfloat16:3", []),
        ("910b", "9.0.0", "aclnnRmsNorm", "0:float64:3", ["refused"]),
        ("910b", "9.0.0", "aclnnNanToNum", "0:float32:1", []),
        ("310p", "9.0.0", "aclnnNanToNum", "0:float32:1", ["refused"]),
        ("910b", "9.0.0", "aclnnNoSuchFunction", "0:float32:1", ["unchecked"]),
    ],
)
def test_facts_from_the_sources(chip, cann, function, tensor, expected):
    known = {"chip": chip, "lacks": [], "functions": limits.limits_for(chip, cann)}
    events = check_call(Event("call", function, "", False), [Argument(*tensor.split(":"))], known)
    assert [event.kind for event in events] == expected


def score_cards(*arguments):
    command = [sys.executable, ROOT / "scripts" / "score-cards", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def refusal(argument="self", **fields):
    return {"kind": "refusal", "aclnn": "aclnnSoftmax", "figures": {"argument": argument}, **fields}


def test_a_hit_needs_the_reported_argument_and_every_chip_that_could_be_meant(tmp_path):
    reports = [
        refusal(dtype="int64"),
        refusal(dtype="bfloat16", chip="310P3", cann="9.0.0"),
        refusal(shape_note="more than 8 dimensions"),
        refusal(dtype="bfloat16"),
        refusal(dtype="int64", argument="another"),
        refusal(),
        {"kind": "fallback"},
    ]
    (tmp_path / "reports.json").write_text(json.dumps(reports))
    done = score_cards(tmp_path / "reports.json")
    assert done.stdout.splitlines() == [
        "hit  aclnnSoftmax, int64: refused for 12 of 12 pairs of chip and release",
        "hit  aclnnSoftmax, bfloat16: refused for 1 of 1 pairs of chip and release",
        "hit  aclnnSoftmax, rank 9: refused for 12 of 12 pairs of chip and release",
        "miss aclnnSoftmax, bfloat16: refused for 6 of 12 pairs of chip and release",
        "miss aclnnSoftmax, int64: refused for 0 of 12 pairs of chip and release",
        "3 of 5 refusals are predicted (60%).",
        "Other refusals, which name no dtype or rank and are not scored: 1.",
    ]
    assert done.returncode == 1


@pytest.mark.parametrize(
    "text", ["no JSON", "[]", '{"a": 1}', json.dumps([refusal(dtype="int64", chip="H100")])]
)
def test_a_file_that_cannot_be_scored_is_an_error(tmp_path, text):
    (tmp_path / "reports.json").write_text(text)
    done = score_cards(tmp_path / "reports.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "reports.json" in done.stderr


def test_a_reported_fallback_is_scored_against_its_own_release_if_that_was_traced(tmp_path):
    on_cpu = {"outcome": "fallback", "fell_back": ["isin"]}
    old = plugin_cell("traced", trace=trace({"isin bool": on_cpu}))
    new = plugin_cell(
        "traced", cann="9.1.0", plugin="2.12.0", trace=trace({"isin bool": "dispatched"})
    )
    report = {
        "kind": "fallback",
        "op": "aten::isin.Tensor",
        "observed": "fallback",
        "chip": "910B3",
    }
    others = ({"torch_npu": "2.9.0"}, {"torch_npu": "2.12.0"}, {}, {"op": "vllm::all_reduce"})
    (tmp_path / "reports.json").write_text(json.dumps([report | other for other in others]))
    files = tmp_path / "reports.json", save(tmp_path / "results.json", old, new)
    printed = subprocess.check_output(
        [sys.executable, ROOT / "scripts/score-fallbacks", *files], text=True
    )
    assert [line[:12].strip() for line in printed.splitlines()[:4]] == [
        *("all agree", "none agrees", "some agree", "no case")
    ]


@needs_shared
def test_the_manual_gives_the_score_on_the_public_reports():
    done = score_cards(SHARED / "samples" / "cards" / "observations.json")
    assert done.stdout.splitlines()[-2] in (ROOT / "docs" / "validation.md").read_text()
    assert done.returncode == 0
