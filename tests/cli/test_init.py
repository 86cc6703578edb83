"""`init`: a matrix for the project in the folder, and the files of --github."""

import json
from types import SimpleNamespace

import pytest
import yaml
from repositories import commit

from harness.cli.main import main
from harness.plan import workflows
from harness.plan.plan import make_plan

NAMES = [f"cann-matrix-{kind}.yml" for kind in ("nightly", "pull-request", "release")]


def written(project):
    return {p.name: p.read_text() for p in sorted(project.path.glob(".github/workflows/*"))}


def variables(project):
    (found,) = {json.dumps(yaml.safe_load(text)["env"]) for text in written(project).values()}
    return json.loads(found)


@pytest.mark.parametrize(
    ("file", "text", "framework", "makes_wheel"),
    [
        ("pyproject.toml", "[build-system]", "", True),
        ("setup.py", "import torch_npu", "torch", True),
        ("CMakeLists.txt", "", "", False),
    ],
)
@pytest.mark.parametrize("folder", ["2 My_Ops", "vllm-ascend", "项目"])
def test_a_project_gets_a_short_matrix_that_builds_it(
    project, folder, file, text, framework, makes_wheel
):
    root = project.write(f"{folder}/{file}", text).parent
    assert main(["init", str(root), "-f", "ci/m.yaml"]) == 0
    builds = [job.build for job in make_plan(root / "ci/m.yaml").jobs]
    assert len(builds) == 8
    assert {(b.source.path.resolve(), b.framework or "", b.makes_wheel) for b in builds} == {
        (root, framework, makes_wheel)
    }


def test_an_existing_matrix_is_used_and_no_file_is_replaced(extension, capsys):
    matrix = (extension.path / "matrix.yaml").read_text()
    for _ in range(2):
        assert main(["init", "--github"]) == 0
    assert "Set the repository variable CANN_MATRIX_PACKAGE" in capsys.readouterr().err
    first = written(extension)
    assert list(first) == NAMES
    extension.write(f".github/workflows/{NAMES[0]}", "mine")
    (extension.path / ".github/workflows" / NAMES[1]).unlink()
    assert main(["init", "--github"]) == 2
    assert f"left as they are: .github/workflows/{NAMES[0]};" in capsys.readouterr().err
    assert written(extension) == first | {NAMES[0]: "mine"}
    assert (extension.path / "matrix.yaml").read_text() == matrix


def test_the_workflows_go_to_the_top_of_the_repository_and_text_stays_text(extension):
    commit(extension.path)
    name = 'it\'s: "$(my)" #项目.yaml'
    extension.write(f"ci/{name}", "matrix: {target: reference, arch: x86}")
    assert main(["init", "ci", "--github", "-f", name, "--package", "./it's.whl"]) == 0
    assert variables(extension) == {
        "MATRIX": f"ci/{name}",
        "CANN_MATRIX_PACKAGE": "${{ vars.CANN_MATRIX_PACKAGE || './it''s.whl' }}",
    }


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--package", "x"], "give --github too"),
        (["--github", "--package", "${{ github.token }}"], "cannot hold this text"),
        (["--github", "--package", "a\nb"], "cannot hold this text"),
        (["--github", "--package", "git+https://me:hunter2222@example.test/x"], "holds a secret"),
        (["--github", "-f", "../outside.yaml"], "move it there"),
        (["--github", "-f", "CMakeLists.txt"], "CMakeLists.txt"),
    ],
)
def test_bad_input_writes_no_workflow(extension, capsys, options, said):
    assert main(["init", *options]) == 2
    assert said in capsys.readouterr().err
    assert written(extension) == {}


@pytest.mark.parametrize(
    ("record", "package"),
    [
        (
            {"url": "https://example.test/a", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            " || 'git+https://example.test/a@abc'",
        ),
        ({"url": "https://example.test/a.whl"}, " || 'https://example.test/a.whl'"),
        ({"url": "file:///home/me/cann-matrix"}, ""),
        (None, ""),
    ],
)
def test_the_workflows_install_from_where_this_copy_came(extension, monkeypatch, record, package):
    installed = SimpleNamespace(read_text=lambda _: record and json.dumps(record))
    monkeypatch.setattr(workflows.metadata, "distribution", lambda _: installed)
    assert main(["init", "--github"]) == 0
    expression = variables(extension)["CANN_MATRIX_PACKAGE"]
    assert expression == "${{ vars.CANN_MATRIX_PACKAGE" + package + " }}"
