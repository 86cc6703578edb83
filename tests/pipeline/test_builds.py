"""Whose fault a failed build is, and which source it was given."""

import shutil
import tarfile

import pytest
from repositories import git, with_a_plugin_inside

pytestmark = pytest.mark.rules

COMPILE_ERRORS = [
    "a.cc:1:16: error: 'kReadTimeoutMs' was not declared in this scope",
    "a.cc:1:16: error: 'ConnectTimeout' was not declared in this scope",
    "a.cc:3:2: error: #error Connection refused",
    "a.cc:9:1: error: expected ';'\n    9 |   puts(\"Connection refused\")",
    "a.cc:9:1: error: expected ';'\n    9 |   puts(\"No space left on device\")",
    "/usr/bin/ld: a.o: in function `f': undefined reference to `SSLError()'",
    "WARNING: Retrying (Retry(total=4)) after 'ConnectTimeoutError(x)'\na.cc:1:1: error: no",
]
OUTAGES = [
    "urllib.error.HTTPError: HTTP Error 503: Service Unavailable",
    'status_code: 18\n  status_string: "Transferred a partial file"',
    "curl: (18) transfer closed with 990 bytes remaining to read",
    "curl: (22) The requested URL returned error: 502",
    "2026-01-01 00:00:00 ERROR 503: Service Unavailable.",
    "requests.exceptions.HTTPError: 500 Server Error: for url",
    "fatal: unable to access 'x': Could not resolve host: x",
    "fatal: early EOF",
    "WARNING: Retrying (Retry(total=0)) after 'ReadTimeoutError(x)'\nERROR: No matching distribution",
]


@pytest.mark.parametrize(
    ("log", "offline", "status", "reused"),
    [
        *((log, False, "failed", True) for log in COMPILE_ERRORS),
        *((log, False, "error", False) for log in OUTAGES),
        (OUTAGES[0], True, "failed", True),
        ("a downloader with words of its own gave up", False, "failed", False),
        (f"{OUTAGES[0]}\na.cc:1:10: fatal error: dep.h: No such file", False, "failed", False),
        ("/usr/bin/ld: cannot find libop.a: Too many open files", True, "error", False),
        ("c++: fatal error: Killed signal terminated program cc1plus", True, "error", False),
        ("a.cc:1:1: fatal error: error writing: No space left on device", True, "error", False),
    ],
)
def test_a_failed_build(lab, log, offline, status, reused):
    lab.matrix("target: built", "probes: [verify]", built=f"offline: {offline}")
    lab.software.build_failure = log
    assert lab.one().status == status
    lab.software.build_failure = ""
    assert lab.one().status == ("failed" if reused else "verified")


def test_a_compile_error_is_a_regression_and_an_outage_is_none(lab):
    lab.matrix("target: built")
    lab.nightly()
    for log, code in ((OUTAGES[0], 4), (COMPILE_ERRORS[0], 1)):
        lab.project.write("src/a.cc", log)
        lab.software.build_failure = log
        assert lab.nightly().gate.exit_code == code


def test_cells_share_a_build_and_an_edit_repeats_it(lab):
    lab.matrix("target: built, n: [1, 2, 3]")
    assert len({cell.wheel.sha256 for cell in lab.run()}) == lab.software.calls["build"] == 1
    lab.run()
    lab.project.write("src/a.cc", "")
    lab.run()
    assert (lab.software.calls["build"], lab.software.calls["verify"]) == (2, 2)


def test_a_link_that_leaves_the_source_is_named(lab):
    lab.project.write("shared/b.cc", "")
    (lab.project.path / "src/b.cc").symlink_to("../shared/b.cc")
    lab.matrix("target: built")
    lab.software.build_failure = "cc1plus: fatal error: b.cc: No such file or directory"
    cell = lab.one()
    assert (cell.status, "b.cc, a link to ../shared/b.cc" in cell.reason) == ("error", True)
    lab.software.build_failure = "cc1plus: fatal error: ab.cc: No such file or directory"
    assert (lab.one().status, "b.cc" in lab.one().warnings[0]) == ("failed", True)


class Repository:
    def __init__(self, lab):
        self.lab, self.path = lab, lab.project.path / "src"
        git(self.path, "init -qb main")

    def commit(self, text):
        (self.path / "a.cc").write_text(text)
        git(self.path, "add -A")
        git(self.path, "commit -qm t")
        return git(self.path, "rev-parse HEAD")

    def build(self, ref):
        source = f"source: {{git: 'file://{self.path}', ref: '{ref}'}}"
        self.lab.matrix("target: ready", "probes: [verify]", ready=source)
        return self.lab.one()


def test_a_branch_is_not_confused_with_one_whose_name_ends_the_same(lab):
    repository = Repository(lab)
    first = repository.commit("good")
    git(repository.path, "branch backport/main")
    assert repository.build("main").source_tree["commit"] == first
    second = repository.commit("broken")
    lab.software.build_failure = COMPILE_ERRORS[0]
    cell = repository.build("main")
    assert (cell.status, cell.source_tree["commit"]) == ("failed", second)
    git(repository.path, "branch -m main trunk")
    cell = repository.build("main")
    assert (cell.status, "there is no branch or tag 'main'" in cell.reason) == ("error", True)


def test_each_form_of_ref_gives_its_commit_and_git_can_describe_it(lab, tmp_path):
    repository = Repository(lab)
    first = repository.commit("1")
    git(repository.path, "tag -am v v1.0")
    git(repository.path, "tag both")
    second = repository.commit("2")
    git(repository.path, "branch both")
    git(repository.path, "checkout -q --detach")
    pull = repository.commit("3")
    git(repository.path, "update-ref refs/pull/1/head HEAD")
    git(repository.path, "checkout -q main")
    refs = {"": second, "main": second, "v1.0": first, first: first, first[:9]: first}
    refs |= {"main~1": first, "refs/pull/1/head": pull, "both": first, "refs/heads/both": second}
    for number, (ref, commit) in enumerate(refs.items()):
        cell = repository.build(ref)
        assert (cell.source_tree["commit"], bool(cell.warnings)) == (commit, ref == "both"), ref
        key = next(stage.key for stage in cell.stages if stage.name == "git source")
        entry = (lab.project.cache / "stages" / f"{key}.json").read_text()
        blob = entry.partition('"source.tar": "')[2][:64]
        with tarfile.open(lab.project.cache / "blobs" / blob) as archive:
            archive.extractall(tmp_path / str(number), filter="tar")
        described = git(tmp_path / f"{number}/source", "describe --dirty")
        assert described == git(repository.path, f"describe {commit}")


def test_a_new_tag_repeats_the_build_only_if_the_commit_has_it(lab):
    repository = Repository(lab)
    first = repository.commit("1")
    git(repository.path, "branch old")
    repository.commit("2")
    repository.build("old")
    git(repository.path, "tag v2")
    repository.build("old")
    assert lab.software.calls["build"] == 1
    git(repository.path, f"tag v1 {first}")
    repository.build("old")
    assert lab.software.calls["build"] == 2


def test_a_wheel_that_was_changed_in_the_output_folder_is_put_back(lab):
    path = lab.out / lab.one().wheel.path
    path.write_bytes(bytes(path.stat().st_size))
    lab.run()
    assert path.read_bytes() == lab.wheel.read_bytes()


@pytest.fixture
def tree(lab, monkeypatch):
    """Returns a function that builds with a `source`, and gives the cell and the files that it got."""
    setting = {"COUNT": "1", "KEY_0": "protocol.file.allow", "VALUE_0": "always"}
    for name, value in setting.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    lab.head = with_a_plugin_inside(lab.project.path / "repo", lab.project.path / "src")

    def build(source):
        lab.matrix("target: ready", "probes: [verify]", ready=f"source: {source}")
        return lab.one(), {name for name in lab.software.sources if "/.git" not in name}

    return build


@pytest.mark.parametrize("root", ["folder: repo", "git: repo"])
def test_a_plugin_in_a_subfolder_gets_the_files_above_it_and_only_its_submodules(
    lab, tree, capsys, root
):
    for choice in ("", ", submodules: Paddle/"):
        assert "source/Paddle/large.h" in tree(f"{{{root}, path: backends/mine{choice}}}")[1]
        assert ("Fetching the submodules of" in capsys.readouterr().err) == ("git" in root)
    shutil.rmtree(lab.project.path / "huge")
    cell, files = tree(f"{{{root}, path: backends/mine, submodules: false}}")
    assert (cell.status, cell.warnings, files) == ("verified", [], {"source/cmake/shared.cmake"})
    assert f"commit    {lab.head}" in lab.project.cli("show", cell.id).stdout


def test_an_edited_folder_has_no_commit(lab, tree):
    lab.project.write("repo/cmake/shared.cmake", "edited")
    assert tree("{folder: repo, path: backends/mine}")[0].commit is None


@pytest.mark.parametrize(
    ("source", "code", "message"),
    [
        ("repo/backends/mine", 0, "write `source: {folder: repo, path: backends/mine}`"),
        ("{folder: repo, path: backends/mine, submodules: no}", 0, "add Paddle to `submodules`"),
        (
            "{folder: repo, submodules: Padle}",
            2,
            "'Padle' is not a submodule; did you mean 'Paddle'?",
        ),
        ("{folder: repo, path: ../src}", 2, "must lie inside `folder`"),
        ("{folder: repo, git: repo}", 2, "both `folder` and `git`"),
    ],
)
def test_plan_names_what_is_wrong_with_a_source(lab, tree, source, code, message):
    (lab.project.path / "repo/backends/mine/large.h").symlink_to("../../Paddle/large.h")
    lab.matrix("target: ready", ready=f"source: {source}")
    assert message in lab.project.cli("plan", code=code).stderr


def test_the_builds_variables_reach_it_and_unread_flags_are_warnings(lab):
    def build(sandbox):
        seen.update(sandbox.env)
        sandbox.step.log.say("cann-matrix: CMake never read the flag TYPO")

    seen, lab.software.on_build = {}, build
    lab.matrix("target: built", built="env: {LD_LIBRARY_PATH: /mine}, cmake: {TYPO: 1}")
    for cell in (lab.one(), lab.one()):  # The second build is reused.
        assert ["never read these flags: TYPO;" in warning for warning in cell.warnings] == [True]
    assert (seen["LD_LIBRARY_PATH"], lab.software.calls["build"]) == ("/mine", 1)
