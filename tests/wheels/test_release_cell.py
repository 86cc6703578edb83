"""What the stages around release.sh do with its tools and its wheels."""

import hashlib

import pytest
from memory import MemorySandbox, native_wheel
from support import wheel_bytes

PLAIN = "mine-1.0-py3-none-linux_x86_64.whl"
VARIANT = "mine-1.0-py3-none-linux_x86_64-cann8.5.0.910b.whl"


@pytest.mark.rules
def test_the_variant_itself_is_installed_and_recorded(lab, monkeypatch):
    installed, run = set(), MemorySandbox.run

    def watch(sandbox, command, env=None):
        if "install" in command:
            installed.update((word, sandbox.files[word]) for word in command if "mine" in word)
        return run(sandbox, command, env)

    def rename(sandbox):
        sandbox.files[f"wheels/{VARIANT}"] = sandbox.files.pop(f"wheels/{PLAIN}")

    monkeypatch.setattr(MemorySandbox, "run", watch)
    lab.software.on_release = rename
    lab.matrix("target: built")
    cell = lab.one()
    ((name, content),) = installed
    assert (cell.status, cell.wheel.name, name) == ("verified", VARIANT, f"wheels/{PLAIN}")
    assert hashlib.sha256(content).hexdigest() == cell.wheel.sha256
    assert cell.install[0] == f"cp {VARIANT} {PLAIN}"
    assert not any(VARIANT in line for line in cell.install[1:])


@pytest.mark.slow
def test_an_index_without_the_tools_gives_an_unrepaired_wheel_and_an_outage_gives_none(
    project, site
):
    for name in ("cmake", "packaging", "setuptools", "wheel"):
        site.publish(
            f"{name}-1.0-py3-none-any.whl", wheel_bytes(name, files={f"{name}_toy.py": ""})
        )
    project.env = {"PIP_INDEX_URL": f"{site.url}/simple", "PIP_RETRIES": "0"}
    project.write("src/README", "").with_name(PLAIN).write_bytes(native_wheel(suffix=".bin"))
    project.matrix("""
        matrix: {target: t}
        targets: {t: {framework: toy, source: src, build: {command: 'cp *.whl "$WHEEL_DIR"'}}}
        """)
    cell = project.run_one("--engine", "local")
    assert (cell["status"], cell["wheel"]["name"]) == ("built", PLAIN)
    assert "auditwheel is not installed; use a package index that has" in cell["not_for_release"]
    assert {stage["status"] for stage in cell["stages"]} == {"passed"}
    site.pages["/simple/auditwheel/"] = 503
    assert project.run_one("--engine", "local", code=4)["status"] == "error"
