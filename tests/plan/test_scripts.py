"""The rendered scripts, run on this host with a real CMake."""

import email
import os
import shlex
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import jinja2
import pytest
from repositories import commit
from support import ROOT, wheel_bytes

from harness.catalog.load import load_catalog
from harness.executor.excerpt import excerpt, headline
from harness.plan.dockerfile import parse_dockerfile
from harness.plan.file_lists import clean_files
from harness.plan.lock import LOCK_FILE
from harness.plan.recipe import wheel_project
from harness.plan.render import Renderer
from harness.plan.search_paths import SEARCH_PATHS

BIN = Path(sys.executable).parent
HEAD = "cmake_minimum_required(VERSION 3.10)\nproject(p NONE)\n"
# A backend that hands $CMAKE_ARGS to CMake if there is a CMakeLists.txt, as scikit-build-core does.
BACKEND = """
import os, shlex, shutil, subprocess
def get_requires_for_build_wheel(config_settings=None):
    return os.environ.get("ASKS", "").split()
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    for name in get_requires_for_build_wheel():
        __import__(name)
    if os.path.exists("CMakeLists.txt"):
        subprocess.run(["cmake", *shlex.split(os.environ["CMAKE_ARGS"]), "-S.", "-Bb"], check=True)
    return os.path.basename(shutil.copy("p-1.0-py3-none-any.whl", wheel_directory))
"""


@pytest.fixture
def rendered(plan, project):
    def write(target, axes="", **changes):
        made = plan(
            f"matrix: {{target: t, arch: x86{axes}}}\n"
            f"targets: {{t: {{framework: paddle, source: src, {target}}}}}"
        )
        files = Renderer(None).render(replace(made.jobs[0].build, **changes)).files
        for name, text in files.items():
            project.write(f"recipe/{name}", text)
        return files

    return write


@pytest.fixture
def shell(project):
    def run(line, code=0, **variables):
        env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", **variables}
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {line}"],
            cwd=project.path,
            env=env,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert done.returncode == code, done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    """A folder with the packages that every builder has."""
    folder = tmp_path_factory.mktemp("tools")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", folder]
    subprocess.run([*install, "-c", LOCK_FILE, "setuptools", "wheel"], check=True)
    return str(folder)


BUILD = "bash recipe/build.sh src build wheels"


def with_backend(project):
    project.write("src/backend.py", BACKEND)
    project.write(
        "src/pyproject.toml",
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    )
    (project.path / "src/p-1.0-py3-none-any.whl").write_bytes(wheel_bytes("p"))


def remarks(output):
    return [
        line.partition("CMake never ")[2] for line in output.splitlines() if "CMake never " in line
    ]


def test_the_templates_lists_are_those_of_the_code_and_the_catalog():
    shared = jinja2.Template((ROOT / "templates/_shared.j2").read_text()).module
    needed = load_catalog().requirements("", {"cann": "8.3.RC1"})
    assert shared.search_paths == SEARCH_PATHS
    assert set(shared.cann_packages) == set(map(wheel_project, needed))


def test_the_variables_and_before_reach_the_build(rendered, shell, project):
    show = 'cat made; echo "$A|$B|$LD_LIBRARY_PATH|$PYTHONPATH|$(command -v python)|$(ulimit -Sn)"; tool'
    for name in ("python", "tool"):
        project.write(f"tools/{name}", "#!/bin/sh\necho mine").chmod(0o755)
    rendered(
        f"env: {{A: all, B: all, LD_LIBRARY_PATH: /my libs, PYTHONPATH: /py, PATH: {project.path}/tools}}",
        build_env=(("B", "$build"), ("LD_LIBRARY_PATH", "/build")),
        before='echo "before $B" > made',
        command=show,
    )
    limits = "ulimit -Sn 1024; ulimit -Hn 4096"
    assert shell(f"{limits}; {BUILD}", LD_LIBRARY_PATH="/cann", PYTHONPATH="").splitlines() == [
        "before $build",
        f"all|$build|/build:/my libs:/cann|/py|{BIN}/python|4096",
        "mine",
    ]
    rendered("", before="exit 7", command="echo built")
    assert shell(BUILD, code=7) == ""


@pytest.mark.parametrize(
    "build", ["cmake", "pip", """{command: 'cmake -C "$CMAKE_FLAGS_FILE" -B b'}"""]
)
def test_cmake_finds_the_cells_python_and_only_unread_flags_are_named(
    rendered, shell, project, build
):
    with_backend(project)
    newer = project.write("other/python3.13", f'#!/bin/sh\nexec {sys.executable} "$@"')
    newer.chmod(0o755)
    module = project.write("elsewhere/m.cmake", "if(IN_MODULE)\nendif()\n")
    project.write(
        "src/CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.10)
        message("${{EARLY}}")
        project(p NONE)
        option(DECLARED "" OFF)
        foreach(part A)
          message("${{WITH_${{part}}}} ${{ODD_${{part}}}}")
        endforeach()
        include({module})
        find_package(Absent QUIET CONFIG)
        find_package(Python COMPONENTS Interpreter)
        find_package(Python3 COMPONENTS Interpreter)
        file(WRITE {project.path}/chosen "${{Python_EXECUTABLE}} ${{Python3_EXECUTABLE}}")
        """,
    )
    project.write("src/images/flags.cmake", "set(TYPO 1)")
    read = ("EARLY", "DECLARED", "WITH_A", "IN_MODULE", "Absent_DIR", "CMAKE_CUDA_FLAGS")
    flags = ", ".join(f"{name}: 1" for name in (*read, "WITH_B", "'TYPO:PATH'"))
    rendered(f"build: {build}, cmake: {{{flags}, ODD_A: 'a\\b ${{'}}")
    output = shell(BUILD, PATH=f"{BIN}:{newer.parent}:{os.environ['PATH']}")
    assert remarks(output) == ["read the flag WITH_B", "read the flag TYPO"]
    assert (project.path / "chosen").read_text() == f"{BIN}/python {BIN}/python"
    shell(
        "cmake build" if build == "cmake" else "cmake src/b"
    )  # It refers to no file that is gone.


@pytest.mark.parametrize("build", ["pip", "{command: cmake -B b}"])
def test_flags_that_cmake_never_got_are_named(rendered, shell, project, build):
    with_backend(project)
    rendered(f"build: {build}, cmake: {{SOC: 1}}")
    project.write("src/CMakeLists.txt", f"{HEAD}message(${{SOC}} .)")
    if build == "pip":
        (project.path / "src/CMakeLists.txt").unlink()
    assert remarks(shell(BUILD)) == ["got the flag SOC"]


def test_what_a_backend_asks_for_is_installed_for_that_build_alone(rendered, shell, project, site):
    with_backend(project)
    site.publish("asked-1.0-py3-none-any.whl", wheel_bytes("asked", files={"asked.py": b""}))
    env = {"ASKS": "asked packaging", "PIP_INDEX_URL": f"{site.url}/simple"}
    rendered("build: pip, offline: true")
    assert "also asks for: asked\n" in shell(BUILD, code=1, **env)
    rendered("build: pip")
    shell(BUILD, **env)
    assert os.listdir(project.path / "wheels") == ["p-1.0-py3-none-any.whl"]
    shell("python -c 'import asked'", code=1)


@pytest.mark.parametrize(
    ("table", "stem", "requires"),
    [
        (
            'name = "Acl.Info"\nversion = "1.2.0-rc1"\ndependencies = ["six>1"]',
            "acl_info-1.2.0rc1",
            "six>1",
        ),
        ('name = "aclinfo"\ndynamic = ["version"]', "cann_matrix_t-0", None),
    ],
)
def test_the_cmake_routes_wheel_is_named_by_pyproject(
    rendered, shell, project, tools, table, stem, requires
):
    project.write("src/CMakeLists.txt", f"{HEAD}install(FILES CMakeLists.txt DESTINATION p)")
    project.write("src/pyproject.toml", f"[project]\n{table}\n")
    rendered("build: cmake")
    shell(BUILD, PYTHONPATH=tools)
    (wheel,) = project.path.glob("wheels/*")
    assert wheel.name.startswith(f"{stem}-cp3")
    metadata = zipfile.ZipFile(wheel).read(f"{stem}.dist-info/METADATA")
    assert email.message_from_bytes(metadata)["Requires-Dist"] == requires


def test_a_build_that_makes_no_wheel_only_compiles(rendered, shell, project):
    code = "add_custom_target(t ALL touch compiled)\ninstall(FILES absent DESTINATION p)"
    project.write("src/CMakeLists.txt", HEAD + code)
    assert "release.sh wheels" not in rendered("build: {wheel: false}")["Dockerfile"]
    shell(BUILD)
    assert ((project.path / "build/compiled").exists(), os.listdir(project.path / "wheels")) == (
        True,
        [],
    )


@pytest.mark.parametrize("in_git", [False, True])
def test_a_build_by_hand_copies_the_files_that_a_run_copies(rendered, shell, project, in_git):
    rendered("")
    project.write("src/.gitignore", "*.log")
    project.write("src/build/tracked.so", "")
    if in_git:
        commit(project.path / "src")
    names = "new.c a.log dist/old.whl build/x/y.o build/mine.sh out/CMakeCache.txt out/z.c env/pyvenv.cfg"
    for name in (*names.split(), "p/__pycache__/a.pyc", "a b/中.c"):
        project.write(f"src/{name}", "")
    shell("sh recipe/install.sh source src copy")
    copy = project.path / "copy"
    found = [str(path.relative_to(copy)) for path in copy.rglob("*") if path.is_file()]
    assert sorted(n for n in found if not n.startswith(".git/")) == clean_files(
        project.path / "src", []
    )
    assert (".git/HEAD" in found, ".git/config" in found) == (in_git, False)


def test_all_three_of_canns_scripts_are_sourced(rendered, shell, project):
    rendered("", ", cann: 8.5.0, chip: 910b")
    for folder in ("ascend-toolkit", "cann/share/info/ascendnpu-ir/bin", "nnal/atb"):
        project.write(f"Ascend/{folder}/set_env.sh", f'export SEEN="$SEEN {Path(folder).name}"')
    seen = shell("bash recipe/with-cann.sh printenv SEEN", ASCEND_ROOT=f"{project.path}/Ascend")
    assert seen.split() == ["ascend-toolkit", "bin", "atb"]


def test_canns_python_packages_come_before_its_installers(rendered):
    def installer_stage(cann):
        files = rendered(
            "cann: {from: installers}, pip: numpy-extra",
            f", cann: {cann}, chip: 910b",
            framework="",
        )
        assert "warm" not in files["Dockerfile"]
        return parse_dockerfile(files["Dockerfile"]).stages["installer"].instructions

    packages, installers = (line for line in installer_stage("8.3.RC1") if line.startswith("RUN"))
    assert {"numpy<2", "decorator"} < set(shlex.split(packages))
    assert ("paddle" in packages, "extra" in packages, "install.sh cann" in installers) == (
        False,
        False,
        True,
    )
    assert "install.sh pip" not in str(installer_stage("8.5.0"))


CHAIN = """
import traceback
try:
    {}["harmless"]
except KeyError:
    traceback.print_exc()
try:
    raise Exception("ASCEND_OPP_PATH is not set.\\nSecond line")
except Exception as error:
    raise RuntimeError("Failed to load the backend extension") from error
"""
TOOL = (
    "import subprocess\nsubprocess.run('echo error: no such SoC; exit 3', shell=True, check=True)"
)


@pytest.mark.parametrize(
    ("code", "reason", "also"),
    [
        (CHAIN, "Exception: ASCEND_OPP_PATH is not set.", "Failed to load the backend"),
        ("raise SystemExit('Please set SOC_VERSION')", "Please set SOC_VERSION", ""),
        (TOOL, "error: no such SoC", ""),
    ],
    ids=["chain", "exit", "tool"],
)
def test_a_failed_setup_py_gives_its_own_cause(rendered, shell, project, tools, code, reason, also):
    project.write("src/setup.py", code)
    rendered("build: pip")
    shell(f"{BUILD} > log 2>&1", code=1, PYTHONPATH=tools)
    lines = excerpt(project.path / "log")
    assert (headline(lines), also in "\n".join(lines)) == (reason, True)
    assert [line for line in lines if "subprocess-exited" in line or "not available" in line] == []
