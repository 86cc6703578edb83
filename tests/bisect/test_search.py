"""bisect: its search, what it learns from the ends, and what it leaves alone."""

import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from memory import PASSED, VERIFIED
from repositories import commit, git
from support import wheel_bytes

from harness.bisect.search import Search
from harness.bisect.workflow import Question, bisect
from harness.errors import InputError
from harness.pipeline.session import Options
from harness.plan.plan import make_plan
from harness.report.terminal import changes_text

pytestmark = pytest.mark.rules

TYPO = "a.cc:{}:1: error: 'x' was not declared"


def walk(search, judge):
    steps = []
    for name in search:
        steps.append(name)
        search.record(name, judge(name))
    return steps


def test_any_two_broken_commits_of_64_cost_at_most_ten_steps():
    names = [str(number) for number in range(1, 64)]
    for wrong in range(1, 64):
        broken = set()

        def judge(name, broken=broken, wrong=wrong):
            """Breaks the first two steps that do not hide the answer."""
            if len(broken) < 2 and int(name) not in (wrong - 1, wrong):
                broken.add(name)
                return "skip"
            return "bad" if int(name) >= wrong else "good"

        search = Search.along(names)
        assert len(walk(search, judge)) <= 8  # With the two ends, ten.
        assert search.candidates == [str(wrong)]


@given(st.data())
def test_the_first_bad_commit_stays_a_candidate_in_any_history(data):
    count = data.draw(st.integers(1, 25))
    parents = {
        str(n): [str(p) for p in data.draw(st.sets(st.integers(-1, n - 1), min_size=1, max_size=2))]
        for n in range(count)
    }
    parents["head"] = list(parents)
    spoilt = {wrong := data.draw(st.sampled_from(list(parents)))}
    for name, own in parents.items():
        spoilt |= {name} if spoilt & set(own) else set()
    broken = data.draw(st.sets(st.sampled_from(list(parents)), max_size=3))
    search = Search(parents)
    walk(search, lambda n: "skip" if n in broken else "bad" if n in spoilt else "good")
    assert wrong in search.candidates
    assert set(search.candidates[:-1]) <= broken


def state_of(sandbox):
    (wheel,) = (data for name, data in sandbox.files.items() if name.startswith("wheels/mine"))
    return zipfile.ZipFile(io.BytesIO(wheel)).read("state").decode()


def ops(sandbox, request):
    """`linear` is built on `add`, and only `add` has a kernel."""
    state = state_of(sandbox)
    outcomes = {
        "linear": "native",
        "add": "native",
        "exp": "fallback" if "slow" in state else "native",
    }
    outcomes |= {"linear": "wrong", "add": "wrong"} if "wrong" in state else {}
    chosen = request["options"]["only"] or outcomes
    cases = [{"op": op, "dtype": "float32", "outcome": outcomes[op]} for op in chosen]
    registered = {"kernels": {"add": []}, "shared_with_cpu": 1, "cpu": 3, "not_working": []}
    status = "failed" if any(case["outcome"] == "wrong" for case in cases) else "passed"
    return {"status": status, "summary": status, "cases": cases, "registered": registered}


@pytest.fixture
def history(lab):
    def make(*states, source="{git: src}"):
        lab.software.probes = {
            "verify": lambda box, _: (
                VERIFIED | ({"status": "failed"} if "dead" in state_of(box) else {})
            ),
            "ops": ops,
            "workload": lambda box, _: (
                PASSED | ({"status": "failed"} if "nan" in state_of(box) else {})
            ),
        }
        lab.matrix("target: ready", ready=f"source: {source}")
        lab.ids = []
        for number, state in enumerate(states):
            lab.project.write("src/state", state.format(number))
            lab.ids.append(commit(lab.project.path / "src"))
        return lab

    return make


def search(lab, good=None, bad="main", **more):
    plan = make_plan(lab.project.path / "matrix.yaml")
    options = Options(out=lab.out, cache=lab.project.cache)
    return bisect(
        plan, plan.jobs[0], Question(good=good or lab.ids[0], bad=bad, **more), options, lab.backend
    )


@pytest.mark.parametrize("source", ["{git: src}", "src"])
def test_a_wrong_operator_is_followed_alone_past_commits_that_do_not_compile(history, source):
    lab = history(*["{}"] * 4, TYPO, "{}", "{}", *["wrong {}"] * 2, source=source)
    found = search(lab)
    assert (found.first_bad, found.symptom.name) == (lab.ids[7], "add")
    assert (found.steps[0].value, found.steps[0].judgement) == (lab.ids[4], "skip")
    assert lab.software.requests["ops"]["options"]["only"] == ["add"]
    assert (lab.software.calls["verify"], lab.software.calls["workload"]) == (2, 0)
    assert (found.evidence.commit, lab.out.exists()) == (lab.ids[7], False)
    assert (found.folder / found.evidence.log).is_file()
    calls = lab.software.calls.copy()
    assert (search(lab).first_bad, lab.software.calls) == (lab.ids[7], calls)


@pytest.mark.parametrize(
    ("states", "answer", "symptom"),
    [
        (["", "a.cc:1:1: error: other", "{}", TYPO, TYPO], [3], "the build fails: "),
        (["", "dead {}", "{}", "nan {}", "nan {}"], [3], "the probe workload fails"),
        (["", "{}", "dead {}", "dead wrong"], [2], "the probe verify fails"),
        (["", "{}", "slow {}", "slow {}"], [2], "exp in float32 has the outcome fallback"),
        (["wrong", "wrong {}", "wrong nan {}", "wrong nan {}"], [2], "the probe workload fails"),
        (["", "{}", TYPO, TYPO, "wrong {}", "wrong {}"], [2, 3, 4], "add in float32"),
    ],
)
def test_what_broke_is_learnt_from_the_ends(history, states, answer, symptom):
    found = search(lab := history(*states))
    assert found.candidates == [lab.ids[number] for number in answer]
    assert (str(found.symptom).startswith(symptom), bool(found.first_bad)) == (True, not answer[1:])


def test_a_fault_from_a_merged_branch_is_found_there(history):
    lab = history("0", "1")
    repository = lab.project.path / "src"
    git(repository, "checkout -qb side")
    lab.project.write("src/state", "wrong")
    culprit = commit(repository)
    commit(repository)
    git(repository, "checkout -q main")
    commit(repository, "other")
    git(repository, "merge -q --no-ff -m merge side")
    assert search(lab).first_bad == culprit


@pytest.mark.parametrize(
    ("good", "bad", "more", "message"),
    [
        ("main~3", "main~2", {}, "does not differ from --good"),
        ("main~1", "main", {}, "--good is degraded too"),
        ("main", "main~3", {}, "--bad is older than --good"),
        ("main", "main", {}, "are the same commit"),
        ("main~3", "mian", {}, "no commit, branch or tag 'mian'; did you mean 'main'?"),
        ("1", "2", {"axis": "cannn"}, "has no axis 'cannn'"),
        ("3.0", "new", {"axis": "paddle"}, "paddle=new: .* is not a version"),
    ],
)
def test_mistakes(history, good, bad, more, message):
    with pytest.raises(InputError, match=message):
        search(history("0", "1", "wrong 2", "wrong 3"), good, bad, **more)


@pytest.mark.parametrize(
    ("good", "bad", "answer"), [("1.0", "1.10", "1.9"), ("1.10", "1.0", "1.2")]
)
def test_a_plugins_releases_come_from_the_index(history, good, bad, answer):
    lab = history("")
    for version in ("1.0", "1.1", "1.2", "1.3rc1", "1.9", "1.10", "2.0"):
        files = {"state": "fine" if version in ("1.0", "1.1", "1.2") else "slow"}
        lab.site.publish(
            f"mine-{version}-py3-none-any.whl", wheel_bytes("mine", version, files=files)
        )
    lab.matrix("target: ready, plugin: 2.0, python: '3.11'", ready="wheel: 'mine==${{ plugin }}'")
    assert search(lab, good, bad, axis="plugin", op="exp").first_bad == answer


def test_a_nightly_regression_names_the_command(history):
    lab = history("0")
    lab.nightly()
    lab.project.write("src/state", "wrong")
    bad = commit(lab.project.path / "src")
    command = f"  cann-matrix bisect ready-x86_64 --good {lab.ids[0]} --bad {bad}"
    assert command in changes_text(lab.nightly().changes).splitlines()


def test_diff_of_two_cells_has_their_status_probes_operators_and_inputs(history):
    lab = history("0", "wrong")
    block = f"target: ready, at: [{lab.ids[0][:9]}, main]"
    lab.matrix(block, ready="source: {git: src, ref: '${{ at }}'}")
    good, bad = (cell.id for cell in lab.run())
    summary, *lists = lab.project.cli("diff", good, bad, code=1).stdout.split("\n\n")
    assert "Status: verified 3/3 native -> degraded 1/3 native" in summary
    assert "Operators that differ: 2" in summary
    for line in (
        "ops: passed -> failed",
        "native -> wrong: add (float32)",
        f"source: {lab.ids[0][:12]} ->",
    ):
        assert line in "".join(lists)
    lab.project.cli("diff", bad, good)
    assert "No differences." in lab.project.cli("diff", good, good).stdout
