"""From a job's use of memory to its verdict, and from its code to the values that it only shows."""

import sys
import textwrap

import pytest
from check_answers import AXES, calls, script_run

from harness.catalog.memory import GIB, Card
from harness.check.answer import make_answer
from harness.check.gate import exit_code
from harness.check.github import report_to_github
from harness.check.memory import with_memory
from harness.check.text import describe_answers
from harness.payload.tracing import shown
from harness.payload.tracing.journals import add_up

pytestmark = pytest.mark.rules

CARD = Card(label=64 * GIB, capacity=61 * GIB, in_use=GIB // 2, source="a report")
ERROR = {"ending": "failed", "error": "OutOfMemoryError: NPU out of memory"}


def use(peak, **more):
    sizes = dict.fromkeys(("peak", "shared", "reserved"), int(peak * GIB))
    return {**sizes, "state": 0, "devices": 1, "ran_out": None, "unlimited": None, **more}


def lack(**more):
    facts = {"where": "a.py:7", "needed": 62 * GIB, "count": 1, "went_on": False, "steered": False}
    return {**facts, **more}


def measured(memory, *rows, cards=None, is_measured=True, **facts):
    run = script_run(*rows, memory=memory, **facts)
    return with_memory(make_answer("id", AXES, run, {}), run, CARD, cards, is_measured)


def said(answer):
    return " ".join(describe_answers([answer], False).split())


@pytest.mark.parametrize(
    ("memory", "facts", "verdict", "code", "words"),
    [
        (use(50), {}, "fits", 0, "needs at least 50.0 GiB of the 61.0 GiB that a 64 GB card"),
        (use(54), {}, "fits", 0, "margin of 6.9 GiB"),
        (use(54), {"world_size": 8}, "near", 3, "near the card's memory limit; no fallback"),
        (use(55), {}, "near", 3, "only a card can tell"),
        (use(30, shared=60 * GIB), {}, "near", 3, "Several processes used one card"),
        (use(58, ran_out=lack()), ERROR, "too-large", 1, "at a.py:7: it needs at least 62.0 GiB"),
        (use(58, ran_out=lack(), unlimited=650 * GIB), ERROR, "too-large", 1, "least 650.0 GiB"),
        (use(40, ran_out=lack(needed=45 * GIB)), ERROR, "too-large", 1, "expandable_segments"),
        (use(9, ran_out=lack()), {"caught": ": x"}, "too-large", 1, ": too large for the card"),
        (use(9, ran_out=lack(went_on=True)), {}, "near", 3, "as a search for a batch size"),
        (use(9, ran_out=lack(went_on=True)), ERROR, "too-large", 1, "ran out of memory"),
        (use(9, ran_out=lack(steered=True)), ERROR, None, 3, "may have led it there"),
        (use(9), {"ending": "failed"}, None, 3, "does not show that it fits"),
        (use(9), {"cuda": True}, "fits", 3, "It fits"),
        (use(9), {"world_size": 8, "cards": 4}, None, 3, "8 ranks, which is more than --cards 4"),
        (use(9), {"cards": 4}, "fits", 0, "It used only 1 of its 4 cards"),
        (use(40, state=20 * GIB), {"steps": 1}, "fits", 0, "In a longer run"),
        (use(40, state=20 * GIB), {"steps": 1, "ending": "steps"}, "near", 3, "[few-steps]"),
        (use(40, state=20 * GIB), {"steps": 2, "ending": "steps"}, "fits", 0, "It fits"),
    ],
)
def test_the_verdict_and_its_exit_code(memory, facts, verdict, code, words):
    found = measured(memory, **facts)
    assert (found.memory.verdict, exit_code([found])) == (verdict, code)
    assert words in said(found)


@pytest.mark.parametrize(
    ("needed", "ranks"), [(55.91 + 2, 4), (56.05 + 0.07, 16), (49.47 + 5.03, 4), (59.57 + 0.38, 1)]
)
def test_a_peak_at_which_a_real_card_ran_out_does_not_fit(needed, ranks):
    """docs/validation.md lists these reports."""
    assert measured(use(needed), world_size=ranks).memory.verdict == "near"


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"replayed": True}, "keeps its tensors on the CPU"),
        ({"is_measured": False}, "only for torch"),
    ],
)
def test_what_is_not_measured_has_no_verdict(facts, words):
    found = measured(None, **facts)
    assert (found.memory, exit_code([found])) == (None, 0)
    assert words in said(found)


def test_only_a_read_that_steers_rules_out_an_answer():
    printed = measured(use(9), calls("item", "shown", 2))
    assert (printed.memory.verdict, exit_code([printed])) == ("fits", 0)
    assert "is only shown: item at a.py:1, 2 calls" in said(printed)
    steered = measured(use(9), calls("item", "shown"), calls("nonzero", "steered", where="a.py:5"))
    assert (steered.memory.verdict, steered.ending, exit_code([steered])) == (None, "steered", 3)
    assert [(read.where, read.steers) for read in steered.reads] == [
        ("a.py:5", True),
        ("a.py:1", False),
    ]


def test_github_marks_the_line_that_ran_out(tmp_path, monkeypatch, capsys):
    (tmp_path / "a.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    report_to_github([measured(use(9, ran_out=lack()))], [], False)
    assert capsys.readouterr().err.startswith("::error file=a.py,line=7,title=Memory")
    assert "needs at least 62" in (tmp_path / "summary").read_text()


def test_the_peaks_of_processes_add_up_only_on_one_card_at_one_time():
    def process(peaks, start, end):
        memory = {"peaks": peaks, "reserved": 0, "state": 0, "ran_out": None, "since": start}
        state = script_run(wants_cuda=False, memory=memory, since=end or 0)
        return {**state, "ending": "finished" if end else ""}

    states = [process([5], 0, 2), process([3, 6], 1, None), process([4], 3, 4)]
    memory = add_up(states)["memory"]
    assert (memory["peak"], memory["shared"], memory["devices"]) == (6, 8, 2)


class Loss:
    def __init__(self):
        self.answers = []

    def item(self):
        self.answers.append(shown.is_only_shown(sys._getframe(1)))
        return 1.0


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("print(f'{loss.item():.2f}', len([]))", True),
        ("print(\n    'loss',\n    round(loss.item(), 2),\n)", True),
        ("loss.item()", True),
        ("total = 0\ntotal += loss.item()\nmean = total / 2\nprint('%f' % mean)", True),
        ("all = []\nall.append(loss.item())\nif len(all): print(sum(all) / len(all))", True),
        ("def f():\n    x = loss.item()\n    print(x)\nf()\nx = 1\nassert x", True),
        ("if loss.item() > 2: pass", False),
        ("print(1 if loss.item() else 2)", False),
        ("x = loss.item()\ny = x\nprint(y)\nassert y", False),
        ("print([0, 1][int(loss.item())])", False),
        ("print(list(range(int(loss.item()))))", False),
        ("import math\nx = math.log(loss.item())\nassert not x", False),
        ("def f(): return loss.item()\nf()", False),
        ("def f(own): own.append(loss.item())\nf([])", False),
        ("def f(): all.append(loss.item())\nall = []\nf()\nassert all", False),
        ("def f():\n    global x\n    x = loss.item()\nf()\nassert x", False),
        ("def f():\n    all = shared\n    all.append(loss.item())\nshared = []\nf()", False),
        ("loss.last = loss.item()", False),
        ("print(x := loss.item())", False),
        ("list(map(type(loss).item, [loss]))", False),
    ],
)
@pytest.mark.parametrize("has_columns", [True, False])
def test_a_value_is_only_shown_if_every_use_ends_in_a_print(
    tmp_path, code, expected, has_columns, monkeypatch
):
    if not has_columns:
        plain = shown._is_only_shown
        monkeypatch.setattr(shown, "_is_only_shown", lambda file, line, _: plain(file, line, None))
    file, loss = tmp_path / "job.py", Loss()
    file.write_text(textwrap.dedent(code))
    exec(compile(file.read_text(), str(file), "exec"), {"loss": loss})
    assert loss.answers == [expected]
