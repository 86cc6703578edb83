"""The supervisor and the script's real process, with a watcher that needs no framework."""

import json
import re
import subprocess
import sys
import textwrap

import pytest

from harness.check.answer import exit_code, make_answer
from harness.check.text import describe_answers
from harness.pipeline.stages.payload import PROBES, probe_code

WATCHER = """
import builtins, contextlib
from ...tracing.journal import Finding

def start(settings):
    return "1.0"

@contextlib.contextmanager
def watching(journal, settings):
    builtins.operator = lambda *fields: journal.add(Finding(*fields))
    builtins.step, builtins.FOR_CUDA = journal.step, settings["cuda"]
    yield
"""
AXES = {"chip": "910b", "cann": "9.1.0", "plugin": "2.12.0"}


@pytest.fixture
def check(tmp_path):
    def run(code, first="operator('fmax', 'fallback', 'float32', 8)", **limits):
        script = tmp_path / "files/my 脚本.py"
        files = {
            **probe_code("check", "torch"),
            f"{PROBES}/toy/tracer/script.py": WATCHER.encode(),
        }
        for name, data in {**files, script: f"{first}\n{textwrap.dedent(code)}".encode()}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(data)
        options = {"folders": [], "links": [], "env": {}, "cuda": False, "steps": None, "time": 600}
        options |= {"files": "files", "folder": "files", "script": str(script), "arguments": ["-x"]}
        request = {"name": "check", "module": "check", "framework": "toy", "import_timeout": 600}
        (tmp_path / "request").write_text(json.dumps({**request, "options": options | limits}))
        subprocess.run(
            [sys.executable, "-m", PROBES, "request", "record"], cwd=tmp_path, check=True
        )
        return make_answer("id", AXES, json.loads((tmp_path / "record").read_text())["run"], {})

    return run


@pytest.mark.parametrize(
    ("code", "ending", "words"),
    [
        ("import sys; assert sys.argv[1:] == ['-x']; sys.exit()", "finished", "ran to its end"),
        ("import os; os._exit(0)", "finished", "ran to its end"),
        ("import subprocess; subprocess.run(['true'])", "finished", "ran to its end"),
        ("1 / 0", "failed", "failed at my 脚本.py:2: ZeroDivisionError"),
        ("raise SystemExit(7)", "failed", "at my 脚本.py:2: the script exited with 7"),
        ("import threading; threading.Thread(target=lambda: 1 / 0).start()", "failed", "ZeroDiv"),
        ("import os; os.abort()", "crashed", "was killed by SIGABRT"),
        ("input('Name: ')", "input", "asked for input at my 脚本.py:2"),
        ("import sys; list(sys.stdin)", "input", "asked for input"),
        ("import os, sys; os.system(f'{sys.executable} -V')", "processes", "at my 脚本.py:2"),
        (
            "import multiprocessing as m\nif __name__ == '__main__': m.get_context('spawn').Process().start()",
            "processes",
            "started other processes at my 脚本.py:3",
        ),
    ],
)
def test_every_ending_keeps_what_was_seen(check, code, ending, words):
    answer = check(code)
    assert (answer.ending, answer.finished) == (ending, ending == "finished")
    assert words in answer.reason
    assert [(o.op, o.count, o.where) for o in answer.operators] == [("fmax", 1, "my 脚本.py:1")]
    assert exit_code([answer]) == 1


def test_a_hang_names_its_line(check):
    answer = check("import time\ntime.sleep(600)", time=2)
    assert (answer.ending, len(answer.operators)) == ("hang", 1)
    assert "seems to hang at my 脚本.py:3" in answer.reason
    assert any(re.search(r"<module> \(.*my .*:3\)", line) for line in answer.output)


@pytest.mark.parametrize(("limit", "ending"), [({"steps": 3}, "steps"), ({"time": 4}, "time")])
def test_a_limit_gives_an_answer(check, limit, ending):
    answer = check("while True: operator('add', 'dispatched'); step()", first="", **limit)
    assert (answer.ending, answer.finished, exit_code([answer])) == (ending, False, 0)
    assert ending == "time" or (answer.steps, answer.dispatched) == (3, 3)


@pytest.mark.parametrize("code", ["pass", "operator('add', 'dispatched'); 1 / 0"])
def test_a_run_that_shows_too_little_is_no_answer(check, code):
    answer = check(code, first="")
    assert exit_code([answer]) == 3
    assert ": no answer" in describe_answers([answer], False)


def test_a_script_that_asks_for_cuda_is_started_again(check):
    answer = check("assert FOR_CUDA, 'Torch not compiled with CUDA enabled'")
    assert (answer.finished, answer.written_for, answer.operators[0].count) == (True, "cuda", 1)


def test_model_construction_is_left_out(check):
    answer = check("""
        Module = type("Module", (), {"__module__": "torch.nn.modules.module"})
        class Model(Module):
            def __init__(self): operator("full", "fallback")
            def forward(self): operator("erf", "fallback")
        class Other:
            def __init__(self): Model().forward()
        Other()
        """)
    assert ({o.op for o in answer.operators}, answer.in_construction) == ({"fmax", "erf"}, 1)
