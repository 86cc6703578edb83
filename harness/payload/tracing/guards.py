"""Notice what a script does that a check cannot follow: reading input, and starting processes."""

from __future__ import annotations

import io
import multiprocessing.process
import os
import re
import shlex
import shutil
import sys
import sysconfig
from typing import Any, NoReturn, Sequence

from ..user_script import callers, is_loading_data
from .journal import Journal

_STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
_PYTHON = re.compile(r"i?python[\d.]*|torchrun|accelerate|deepspeed|make|.*\.(py|sh)|\$.*")
_LAUNCHER = re.compile(r"torchrun|distributed\.(run|launch)|deepspeed\.launcher")
_SHELLS = {"sh", "bash", "dash", "zsh", "source", ".", "eval"}
# These run a command that is among their arguments.
_WRAPPERS = {
    *("env", "nohup", "timeout", "time", "nice", "xargs", "sudo", "exec", "command", "setsid"),
    *("taskset", "numactl", "stdbuf", "mpirun", "mpiexec", "srun", "uv", "conda", "poetry"),
    *("if", "then", "else", "elif", "while", "until", "do", "!", "{"),
}


class _NoInput(io.TextIOBase):
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.buffer = self

    def read(self, size: int | None = -1) -> NoReturn:
        self._journal.end("input")

    readline = read

    def fileno(self) -> int:
        return 0


def install(journal: Journal, script: str) -> None:
    sys.stdin = _NoInput(journal)
    os._exit = lambda status: journal.end("", status)
    _watch_commands(journal, os.path.basename(script))
    _watch_multiprocessing(journal)


def _line_runs_python(line: str) -> bool:
    """Whether any command in a line for the shell may run Python."""
    lexer = shlex.shlex(re.sub(r"[`\n]", ";", line), posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split, lexer.commenters = True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if not word.strip(";&|()"):
                commands.append([])
            elif word != "$":
                commands[-1].append(word)
    except ValueError:  # A quotation has no end.
        return True
    inner = re.findall(r"(?:\$\(|`)([^()`]*)", line)
    return any(map(_runs_python, commands)) or any(map(_line_runs_python, inner))


def _runs_python(words: Sequence[str]) -> bool:
    """The program decides, and not the files that it is given."""
    if not words:
        return False
    name, rest = os.path.basename(words[0]), words[1:]
    if re.match(r"\w+=", words[0]):
        return _runs_python(rest)
    if name in _SHELLS:
        lines = [line for flag, line in zip(rest, rest[1:]) if re.fullmatch(r"-\w*c", flag)]
        return _line_runs_python(lines[0]) if lines else True
    if name == "find":
        return any(_runs_python(rest[n + 1 :]) for n, w in enumerate(rest) if w.startswith("-exec"))
    if name in _WRAPPERS:
        for number, word in enumerate(rest):
            if _runs_python(rest[number:]) or shutil.which(word):
                return _runs_python(rest[number:])
        return False
    return bool(_PYTHON.fullmatch(name)) or (not name.startswith("pip") and _is_script(words[0]))


def _is_script(program: str) -> bool:
    """A program in Python, or a script outside the system's own, which may start one."""
    path = shutil.which(program) or ""
    try:
        with open(path, "rb") as file:
            first = file.readline(200)
    except OSError:
        return program.startswith("./")  # The command may change the folder first.
    return first.startswith(b"#!") and (b"python" in first or not path.startswith(("/usr", "/bin")))


def _starts_python(event: str, arguments: Any) -> bool:
    if event == "os.system":
        return _line_runs_python(os.fsdecode(arguments[0]))
    return _runs_python([os.fsdecode(word) for word in (arguments[0], *list(arguments[1])[1:])])


def _watch_commands(journal: Journal, script: str) -> None:
    """Libraries start helpers of their own, so their commands count only if they launch the job."""
    not_a_caller = (sysconfig.get_paths()["stdlib"], "<frozen")
    ours = os.path.dirname(os.path.dirname(__file__))

    def is_from_library() -> bool:
        for frame in callers(sys._getframe()):
            file = frame.f_code.co_filename
            if journal.file_name(frame) or "/distributed/" in file:
                return False
            if not file.startswith(ours) and (
                "-packages" in file or not file.startswith(not_a_caller)
            ):
                return True
        return False

    def audit(event: str, arguments: Any) -> None:
        if event not in _STARTS or not _starts_python(event, arguments):
            return
        command = str(arguments[:2])
        launches = _LAUNCHER.search(command) or re.search(rf"\b{re.escape(script)}", command)
        if launches or not is_from_library():
            journal.note_other_process()

    sys.addaudithook(audit)


def _watch_multiprocessing(journal: Journal) -> None:
    """A forked process reports itself if it runs an operator. A spawned one cannot."""
    start = multiprocessing.process.BaseProcess.start

    def start_and_note(process: Any) -> None:
        method = process._start_method or multiprocessing.get_start_method()
        if method != "fork" and not is_loading_data():
            journal.note_other_process()
        start(process)

    multiprocessing.process.BaseProcess.start = start_and_note  # type: ignore[assignment]
