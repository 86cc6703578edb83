"""Tab completion: what a shell is offered, and the script that asks for it."""

import os
import shlex
import subprocess

import pytest
from support import COMMAND, ROOT

from harness.cli.main import main


@pytest.fixture
def offered(project, monkeypatch, capsys):
    """What is offered for the last word of a line, as bash's script asks for it."""
    monkeypatch.chdir(project.path)

    def complete(line):
        monkeypatch.setenv("_CANN_MATRIX_COMPLETE", "bash_complete")
        monkeypatch.setenv("COMP_WORDS", f"cann-matrix {line}")
        monkeypatch.setenv("COMP_CWORD", str(line.count(" ") + 1))
        assert main([]) == 0
        printed = capsys.readouterr()
        assert printed.err == ""
        return [item.removeprefix("plain,") for item in printed.out.split()]

    return complete


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("di", ["diff", "diagnose"]),
        ("run --cach", ["--cache", "--cache-size"]),
        ("run --pull ", ["missing", "always", "never"]),
        ("run --out re", ["dir,re"]),
        ("check tr", ["file,tr"]),
        ("check --chip 310p", ["310p"]),
        ("advise --cann 8.5.1", ["8.5.1"]),
        ("advise --framework v", ["vllm-ascend"]),
        ("diagnose --framework p", ["paddle"]),
        ("run --jobs ", []),
        ("show ", []),
        ("shell ", []),
    ],
)
def test_what_is_offered(offered, line, expected):
    assert offered(line) == expected


def test_cells_come_from_the_matrix_file_or_the_results(offered, project):
    text = "matrix: {target: reference, arch: x86, paddle: 3.3.1, profile: infer}"
    project.write("other.yaml", text)
    project.matrix(text.replace("x86", "arm"))
    assert offered("shell ref") == ["reference-aarch64-paddle3.3.1-infer"]
    assert offered("bisect -f other.yaml ") == ["reference-x86_64-paddle3.3.1-infer"]
    project.matrix("matrix: [")
    assert offered("shell ") == []
    (project.path / "reports").symlink_to(ROOT / "tests/released/stored/probed")
    assert offered("show ") == ["reference-x86_64-paddle3.3.1-infer"]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_a_script_asks_for_its_own_shell(project, shell):
    script = project.cli("completion", shell).stdout
    assert f"_CANN_MATRIX_COMPLETE={shell}_complete" in script


def test_bash_completes_with_the_line_of_the_manual(project):
    program = project.write("bin/cann-matrix", f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    session = """
        eval "$(cann-matrix completion bash)"
        [[ $(complete -p cann-matrix) =~ -F\\ ([a-z_]+) ]]
        COMP_WORDS=(cann-matrix run --engine d) COMP_CWORD=3
        "${BASH_REMATCH[1]}" cann-matrix
        echo "${COMPREPLY[@]}"
    """
    env = {**os.environ, "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", session], env=env, text=True) == "docker\n"
