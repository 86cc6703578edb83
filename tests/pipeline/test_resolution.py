"""A stack's requirements with the real resolver, on toy wheels. Outages with real downloaders."""

import subprocess

import pytest
from memory import native_wheel
from support import free_port, ran, serve, wheel_bytes

pytestmark = pytest.mark.docker


@pytest.fixture
def toys(project, site):
    """Alone, the framework gets lib 2. It has no adapter, so a cell ends at `built`."""
    for name, version, requires in (
        ("frame", "1.0", ["lib"]),
        ("lib", "1.0", []),
        ("lib", "2.0", []),
        ("middle", "1.0", ["lib<2"]),
        ("cmake", "1.0", []),  # The local engine installs it on a host that has none.
        ("packaging", "1.0", []),
        ("setuptools", "1.0", []),
        ("wheel", "1.0", []),
    ):
        files = {f"{name}_toy.py": f"VERSION = {version}"}
        site.publish(
            f"{name}-{version}-py3-none-any.whl",
            wheel_bytes(name, version, files=files, requires=requires),
        )
    project.env = {"PIP_INDEX_URL": f"{site.url}/simple"}
    project.write("catalog.yaml", "frameworks: {frame: {package: frame, source: a test}}")

    def write(target, **wheels):
        for name, requires in wheels.items():
            (project.path / "src").mkdir(exist_ok=True)
            path = project.path / f"src/{name}-1.0-py3-none-linux_x86_64.whl"
            path.write_bytes(native_wheel(name, requires, suffix=".bin"))
        project.matrix(f"""
            matrix: {{target: t, arch: x86}}
            settings: {{catalog: catalog.yaml}}
            targets: {{t: {{framework: frame, {target}}}}}
            """)
        return project

    return write


READY = "wheel: src/plug-1.0-py3-none-linux_x86_64.whl"
BUILT = "source: src, build: {command: 'cp plug-*.whl $WHEEL_DIR'}"
ADDON = "addons: src/top-1.0-py3-none-linux_x86_64.whl"


@pytest.mark.parametrize("engine", ["docker", "local"])
@pytest.mark.parametrize("route", [READY, BUILT], ids=["ready", "built"])
def test_a_wheel_can_hold_back_a_package_of_the_framework(toys, route, engine):
    project = toys(route, plug=["frame", "middle"])
    cell = project.run_one("--engine", engine)
    assert (cell["status"], cell["packages"]) == (
        "built",
        {"frame": "1.0", "lib": "1.0", "middle": "1.0"},
    )
    code = "python -c 'import lib_toy; print(\"lib\", lib_toy.VERSION)'"
    assert "lib 1.0" in project.cli("shell", "t", "--engine", engine, "-c", code).stdout


def test_a_build_can_hold_back_a_package_of_the_framework(toys):
    script = 'python -c \\"import lib_toy; assert lib_toy.VERSION == 1\\" && cp *.whl $WHEEL_DIR'
    target = f'source: src, pip: {{install: lib<2, for: build}}, build: {{command: "{script}"}}'
    cell = toys(target, plug=[]).run_one()
    assert (cell["status"], cell["packages"]["lib"]) == ("built", "2.0")


@pytest.mark.parametrize("route", [READY, BUILT], ids=["ready", "built"])
def test_an_add_on_is_resolved_with_the_plugin(toys, route):
    cell = toys(f"{route}, {ADDON}", plug=[], top=["plug==1.0", "lib<2"]).run_one()
    assert (cell["status"], cell["packages"]["lib"]) == ("built", "1.0")
    cell = toys(f"{route}, {ADDON}", plug=[], top=["plug==0.9"]).run_one(code=1)
    assert cell["reason"].startswith("the requirements conflict: ")
    assert "plug==0.9" in cell["reason"]


def cut_short(request):
    request.send_response(200)
    request.send_header("Content-Length", "1000")
    request.end_headers()
    request.wfile.write(b"x" * 10)


URLLIB = "python -c \"import urllib.request as u; u.urlretrieve('URL', 'dep')\""
CMAKE = """echo 'include(FetchContent)
FetchContent_Populate(dep URL URL_ DOWNLOAD_NO_EXTRACT ON)' > dl.cmake; cmake -P dl.cmake"""


@pytest.mark.parametrize(
    ("script", "answer"),
    [(URLLIB.replace("URL", "URL_"), 503), (CMAKE, cut_short)],
    ids=["urllib", "cmake"],
)
def test_an_outage_in_a_build_is_an_error_and_is_not_reused(scripted, site, script, answer):
    project = scripted(f"set -e; {script.replace('URL_', f'{site.url}/dep')}")
    site.pages["/dep"] = answer
    assert "could not download what it needs" in project.run_one(code=4)["reason"]
    site.pages["/dep"] = b"whole"
    assert "made no wheel" in project.run_one(code=1)["reason"]


@pytest.mark.slow
def test_a_build_can_ask_git_for_its_version(scripted):
    project = scripted('echo "error: $(git describe --dirty)"; exit 1')
    git = "git -c user.name=t -c user.email=t@t.test"
    steps = f"git init -qb main && git add . && {git} commit -qm 1 && {git} tag -am v v1.2"
    steps += f" && {git} commit -q --allow-empty -m 2"
    subprocess.run(steps, shell=True, cwd=project.path / "src", check=True)
    matrix = project.path / "matrix.yaml"
    project.matrix(matrix.read_text().replace("source: src", "source: {git: src, ref: main}"))
    cell = project.run_one(code=1)
    assert cell["reason"].endswith(f"error: v1.2-1-g{cell['source_tree']['commit'][:7]}")


def test_an_index_that_is_out_of_reach_is_left_out_until_it_answers(toys):
    port = free_port()
    project = toys(f"{READY}, indexes: 'http://127.0.0.1:{port}/simple'", plug=[])
    cell = project.run_one()
    assert (cell["status"], cell["packages"]["lib"]) == ("built", "2.0")
    assert "is out of reach, and is left out" in project.log(cell, "runtime packages")
    assert ran(project.run_one()) == []
    with serve(port) as other:
        other.publish("lib-3.0-py3-none-any.whl", wheel_bytes("lib", "3.0"))
        assert project.run_one()["packages"]["lib"] == "3.0"
