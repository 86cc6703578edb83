"""On both engines: what a sandbox is given, and that a change in it is never missed."""

import subprocess
import sys

import pytest
from memory import native_wheel
from support import ran, wheel_bytes

pytestmark = pytest.mark.docker

WHEEL = "plug-1.0-py3-none-linux_x86_64.whl"
NEWER = "9999.0"


@pytest.fixture(params=["docker", "local"])
def engine(request):
    return request.param


@pytest.fixture
def toy(project, site, engine):
    """Runs one target on an index of toy packages. NumPy has a release from after the lock."""
    for name in ("cmake", "packaging", "setuptools", "wheel", "numpy"):
        site.publish(
            f"{name}-1.0-py3-none-any.whl", wheel_bytes(name, files={f"{name}_toy.py": ""})
        )
    site.publish(f"numpy-{NEWER}-py3-none-any.whl", wheel_bytes("numpy", NEWER))
    project.env = {"PIP_INDEX_URL": f"{site.url}/simple"}
    project.write("src/README", "")

    def run(target, code=0):
        project.matrix(f"matrix: {{target: t}}\ntargets: {{t: {{framework: toy, {target}}}}}")
        return project.run_one("--engine", engine, code=code)

    return run


def test_the_package_lock_holds_unless_the_cell_needs_more(toy, site):
    site.publish(WHEEL, native_wheel("plug", ["numpy"], suffix=".bin"))
    site.publish("late-1.0-py3-none-any.whl", wheel_bytes("late", requires=["numpy>1"]))
    assert toy("wheel: plug")["packages"] == {"numpy": "1.0"}
    asked = toy("wheel: plug, pip: 'numpy>9000'")
    assert (asked["packages"], len(asked["warnings"])) == ({"numpy": NEWER}, 0)
    needed = toy("wheel: plug, pip: late")
    assert needed["packages"]["numpy"] == NEWER
    assert "newer than the package lock" in needed["warnings"][0]
    assert toy("wheel: numpy")["wheel"]["name"].startswith(f"numpy-{NEWER}")


@pytest.mark.parametrize("wanted", ["plug", f"plug @ URL/files/{WHEEL}"])
def test_the_wheel_under_test_is_fetched_again(toy, site, wanted):
    target = f"wheel: '{wanted.replace('URL', site.url)}'"
    site.publish(WHEEL, native_wheel("plug", suffix=".bin"))
    assert toy(target)["status"] == "built"
    assert "link" not in ran(toy(target))
    del site.pages["/simple/plug/"]
    site.publish(
        WHEEL, wheel_bytes("plug", tag="py3-none-linux_x86_64", files={"a.so": b"\x7fELF"})
    )
    assert "a.so is cut short" in toy(target, code=1)["reason"]


def test_a_build_gets_only_listed_variables_and_each_is_in_its_key(toy, project, engine, tmp_path):
    (project.path / "src" / WHEEL).write_bytes(native_wheel("plug", suffix=".bin"))
    project.write("src/make.sh", 'env; echo "length ${#HF_TOKEN}"; cp *.whl "$WHEEL_DIR"')
    project.env |= {"GITHUB_TOKEN": "ghp_MADEUP3", "UNLISTED": "MADEUP4", "HF_TOKEN": "hf_MADEUP1"}
    target = "source: src, build: {command: bash make.sh}, pass_env: HF_TOKEN"
    cell = toy(target)
    log = project.log(cell, "build")
    assert ("HF_TOKEN=****" in log, "length 10" in log) == (True, True)
    assert [name for name in ("GITHUB_TOKEN", "UNLISTED", "MADEUP") if name in log] == []
    assert cell["build_packages"]["setuptools"] == "1.0"
    project.env["UNLISTED"] = "other"
    assert ran(toy(target)) == []
    project.env["CPATH"] = str(tmp_path)
    assert ("build" in ran(toy(target))) == (engine == "local")
    project.env["HF_TOKEN"] = "hf_MADEUP22"
    assert "length 11" in project.log(toy(target), "build")
    shell = project.cli("shell", "t", "--engine", engine, "-c", 'echo "$HF_TOKEN$GITHUB_TOKEN"')
    assert shell.stdout == "hf_MADEUP22\n"


@pytest.mark.parametrize("engine", ["local"])
def test_the_install_commands_replace_another_cells_build(toy, project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    for size in ("1", "2"):
        (project.path / WHEEL).write_bytes(native_wheel("plug", suffix=".bin", size=size))
        script = "\n".join([f". {tmp_path}/venv/bin/activate", *toy(f"wheel: {WHEEL}")["install"]])
        subprocess.run(["bash", "-ec", script], cwd=project.path, check=True)
        assert next(tmp_path.glob("venv/lib/*/site-packages/size")).read_text() == size
