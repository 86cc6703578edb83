"""Old Docker engines, and images whose Python is incomplete."""

import json
import sys
import uuid

import pytest
from support import docker, wheel_bytes

# The command line, with each container's settings changed as an old engine would have them.
PATCHED = """
import runpy, docker
usual = docker.APIClient.create_host_config
docker.APIClient.create_host_config = lambda self, **given: change(usual(self, **given))
def change(config):
    {}
    return config
runpy.run_module("harness", run_name="__main__")
"""
# Engines before 20.10.10 answer EPERM to the calls that they do not know.
OLD_PROFILE = {
    "defaultAction": "SCMP_ACT_ALLOW",
    "syscalls": [{"names": ["clone3"], "action": "SCMP_ACT_ERRNO"}],
}
NO_THREADS = f"config['SecurityOpt'] = [{'seccomp=' + json.dumps(OLD_PROFILE)!r}]"
NO_INIT = """if config["Init"]:
        error = 'exec: "docker-init": executable file not found in $PATH'
        raise docker.errors.APIError("500", explanation=error)"""

pytestmark = [pytest.mark.docker, pytest.mark.alone]


@pytest.fixture
def linked(project, site, tmp_path):
    project.cache = tmp_path / "cache"
    project.env = {"PIP_INDEX_URL": f"{site.url}/simple", "CANN_MATRIX_HOST_ROOT": str(tmp_path)}
    (project.path / "w-1.0-py3-none-any.whl").write_bytes(wheel_bytes("w"))
    site.publish("frame-1.0-py3-none-any.whl", wheel_bytes("frame"))

    def write(more=""):
        target = f"{{framework: frame, wheel: w-1.0-py3-none-any.whl, pip: frame, {more}}}"
        project.matrix(f"matrix: {{target: t, arch: x86}}\ntargets: {{t: {target}}}")
        return project

    yield write
    project.cli("clean", "--cache-size", "1k")


def patched(project, change, *arguments):
    command = [sys.executable, "-c", PATCHED.format(change)]
    return json.loads(project.start(*arguments, "--json", command=command).communicate()[0])


def test_an_engine_that_forbids_threads_is_named(linked):
    project = linked()
    (cell,) = patched(project, NO_THREADS, "run", "--engine", "docker")["cells"]
    assert (cell["status"], cell["host_fault"]) == ("inspected", True)
    assert "cannot start a thread: Docker before 20.10.10" in cell["reason"]
    assert project.run_one()["status"] == "built"
    for change, level in ((NO_THREADS, "problem"), ("pass", "ok")):
        findings = patched(project, change, "doctor")["findings"]
        assert [f["level"] for f in findings if f["check"] == "containers"] == [level]


def test_an_engine_with_no_init_program_is_used_without_one(linked):
    (cell,) = patched(linked(), NO_INIT, "run", "--engine", "docker")["cells"]
    assert cell["status"] == "built", cell["reason"]


@pytest.mark.slow
def test_a_python_with_pip_but_no_ensurepip_needs_no_package_archive(linked):
    """As in Paddle's images, whose archive has dropped that package."""
    name, base = uuid.uuid4().hex, linked().run_one()["image"]["id"]
    script = (
        "python3 -m zipfile -e /usr/share/python-wheels/pip-*.whl /usr/local/lib/python3.11/dist-packages"
        " && rm -rf /opt/venv /usr/lib/python3.11/ensurepip && ln -sf /bin/false /usr/bin/apt-get"
    )
    docker("run", "--pull", "never", "--network", "none", "--name", name, base, "sh", "-c", script)
    try:
        docker("commit", name, f"cann-matrix/test:{name}")
        project = linked(f"image: 'cann-matrix/test:{name}'")
        cell = project.run_one()
        assert cell["status"] == "built", cell["reason"]
        assert "/usr/local/lib" in project.cli("shell", "t", "-c", "python -m pip -V").stdout
    finally:
        docker("rm", name)
        docker("rmi", f"cann-matrix/test:{name}", check=False)
