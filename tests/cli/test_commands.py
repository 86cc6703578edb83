"""The command line itself: its help, its errors, its variables, and its page in the manual."""

import json
import re
import subprocess
import sys

import pytest
from support import ROOT, parse_command

from harness import __version__
from harness.cli.main import cli, main

PAGE = (ROOT / "docs/commands.md").read_text()


def values(name, *arguments):
    return cli.commands[name].make_context(name, list(arguments)).params


@pytest.mark.parametrize("arguments", [[], ["--help"], ["-h"]])
def test_the_help_gives_each_command_a_whole_sentence(capsys, monkeypatch, arguments):
    monkeypatch.setenv("COLUMNS", "80")
    assert main(arguments) == 0
    listed = re.findall(r"(?m)^  ([a-z]+)  +[A-Z].*\w\.$", capsys.readouterr().out)
    assert listed == list(cli.commands)


def test_the_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"cann-matrix {__version__}\n"


def test_no_help_imports_the_code_that_does_the_work():
    program = (
        "import sys; from harness.cli.main import cli, main\n"
        "assert not any(main([name, '--help']) for name in cli.commands)\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    helpers = {"decoding", "errors", "files", "messages", "payload", "text"}
    assert set(re.findall(r"\bharness\.(\w+)", done.stderr)) == {"cli", *helpers}
    assert not {"docker", "numpy", "pydantic", "requests"} & set(done.stderr.split())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pln", "unknown command 'pln'; did you mean 'plan'?"),
        ("xyz", "unknown command 'xyz'; choose from init, "),
        ("run --selct a=b", "--select"),
        ("run --jobs 0", "'0' is not a whole number from 1 to 1024"),
        ("run --retries 6", "'6' is not a whole number from 0 to 5"),
        ("run --cache-size big", "write it like 512m or 8g"),
        ("run --engine podman", "'auto', 'docker', 'local'"),
        ("run --out", "requires an argument"),
        ("scheduler --port 70000", "from 0 to 65535"),
        ("advise --framework pytroch", "did you mean 'pytorch'?"),
        ("bisect cell --good a", "--bad"),
        ("diff old", "For the usage: cann-matrix diff --help"),
        ("diagnose log --emulate", "No such option"),
        ("plan --cache folder", "No such option"),
        ("doctor --report a --npu-smi b", "not both"),
        ("shell cell --build --trace", "give only one"),
    ],
)
def test_bad_input_is_named_and_exits_with_2(capsys, line, message):
    assert main(line.split()) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith("cann-matrix: ")
    assert message in printed.err


def test_at_needs_an_output_folder_of_its_own(project):
    project.matrix("matrix: {target: reference, arch: x86, profile: infer}")
    assert "and --out DIR" in project.cli("run", "--at", "paddle=3.2.0", code=2).stderr


def test_an_option_takes_precedence_over_its_variable_and_an_empty_one_is_unset(monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    monkeypatch.setenv("CANN_MATRIX_CACHE", "~/my cache")
    monkeypatch.setenv("CANN_MATRIX_CACHE_SIZE", "2g")
    found = values("clean")
    assert (str(found["cache"]), found["cache_size"]) == ("/home/someone/my cache", 2 << 30)
    assert values("clean", "--cache-size=1k")["cache_size"] == 1 << 10
    monkeypatch.setenv("CANN_MATRIX_CACHE_SIZE", "")
    assert values("clean")["cache_size"] == 50 << 30


def test_a_bad_variable_is_named(capsys, monkeypatch):
    monkeypatch.setenv("CANN_MATRIX_CACHE_SIZE", "big")
    assert main(["run"]) == 2
    assert "CANN_MATRIX_CACHE_SIZE" in capsys.readouterr().err


def test_flags_and_defaults_reach_the_request():
    keys = ("trace", "accept_licence", "retries")
    assert [values("run")[key] for key in keys] == [True, False, 0]
    for licence in ("--accept-cann-licence", "--accept-cann-license"):
        assert [values("nightly", licence, "--no-trace")[key] for key in keys] == [False, True, 1]


def test_everything_after_the_script_is_passed_to_it():
    rest = ("--json", "-h", "--", "--chip=310", "~/x", "")
    found = values("check", "--steps", "2", "train.py", *rest)
    assert (found["arguments"], found["steps"], found["as_json"]) == (rest, 2, False)


def test_diagnose_reads_every_path_around_its_options(project):
    done = project.cli("diagnose", project.write("a", ""), "--json", project.write("b", ""))
    assert [found["file"][-1] for found in json.loads(done.stdout)["problems"]] == ["a", "b"]


def test_the_manual_lists_every_command():
    first_column = re.findall(r"(?m)^\| (`.*?) \| ", PAGE.partition("## ")[0])
    assert sorted(re.findall(r"`(\w+)", " ".join(first_column))) == sorted(cli.commands)


def test_the_manual_names_the_commands_that_take_each_shared_option():
    rows = re.findall(r"(?m)^\| (`-.*?) \| .* \| (.*) \|$", PAGE)
    shown = {
        option: set(re.findall(r"\w+", commands))
        for options, commands in rows
        for option in re.findall(r"`(-[\w-]+)", options)
    }
    taken = {
        option: {n for n, c in cli.commands.items() if any(option in p.opts for p in c.params)}
        for option in shown
    }
    assert shown == taken != {}


def test_every_command_line_of_the_manual_is_accepted():
    pages = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]
    texts = [t for p in pages for t in re.findall(r"(?s)```sh\n.*?```", p.read_text("utf-8"))]
    pattern = r"(?m)(?:^|/bin/)cann-matrix (\w.*?)(?= \$tls| [|>&]|\)\"|$)"
    lines = re.findall(pattern, "\n".join(texts).replace("\\\n", " "))
    lines = [re.sub(r"(\S*)\{(\w+),(\w+)\}", r"\1\2 \1\3", line) for line in lines]  # As bash does.
    assert len(lines) > 40
    assert [parse_command(line) for line in lines] == [line.split()[0] for line in lines]
