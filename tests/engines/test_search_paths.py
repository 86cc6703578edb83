"""A search path that a command is given adds to the sandbox's own."""

import pytest

from harness.engines.local import Folder


@pytest.mark.parametrize(
    ("name", "value", "seen"),
    [
        ("LD_LIBRARY_PATH", "/mine", "/mine:/cann"),
        ("LD_LIBRARY_PATH", "", "/cann"),
        ("PYTHONPATH", "/mine", "/mine"),
        ("PATH", "/mine", "/venv/bin:/mine:/venv/bin:/usr/bin:/bin"),
        ("ASCEND_HOME_PATH", "/mine", "/mine"),
    ],
)
def test_a_variable_of_a_command(step, name, value, seen):
    own = {"PATH": "/venv/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": "/cann", "ASCEND_HOME_PATH": "/a"}
    Folder(step, str(step.scratch), own).run(["printenv", name], {name: value})
    assert step.log.path.read_text() == f"{seen}\n"
