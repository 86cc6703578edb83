"""Fixtures for the tests with the marker `docker`, which need a real daemon on an x86_64 host."""

import fcntl
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap

import pytest
import standin
from support import ROOT, Project, locked_pip_install, wheel_bytes

from harness.engines.docker import volumes
from harness.engines.docker.daemon import Daemon, NoDaemonError
from harness.executor.store import Store
from harness.files import remove_tree


@functools.cache
def _daemon_problem():
    try:
        return None if Daemon().machine.arch == "x86_64" else "these tests need an x86_64 daemon"
    except NoDaemonError as error:
        return str(error)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """In CI a missing daemon is a failure."""
    if item.get_closest_marker("docker") and (problem := _daemon_problem()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)


@pytest.fixture(scope="session")
def daemon():
    return Daemon()


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One for all the tests and workers, so that nothing is made twice. The last worker removes it."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    folder = shared / "cache"
    with (shared / "cache.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        folder.mkdir(exist_ok=True)
        yield folder
        fcntl.flock(lock, fcntl.LOCK_UN)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        remove_tree(folder)
        volumes.remove_unused(Daemon(), Store(folder), ())


@pytest.fixture(scope="session", params=["wheel", pytest.param("git", marks=pytest.mark.slow)])
def installed(request, tmp_path_factory):
    """The command of a copy that pip has installed, from a built wheel or from a git URL."""
    folder = tmp_path_factory.mktemp("installed")
    clone = folder / "clone"
    setup = """git ls-files -coz --exclude-standard | tar -cf - --ignore-failed-read --null -T - | tar -xf - -C "$0"
        cd "$0" && git init -q && git add -A && git -c user.name=t -c user.email=t@t.test commit -qm t"""
    clone.mkdir()
    subprocess.run(["sh", "-ec", setup, clone], cwd=ROOT, check=True)
    source = f"git+{clone.as_uri()}"
    if request.param == "wheel":  # By way of the source archive, which must hold everything too.
        build = [sys.executable, "-m", "build", "--no-isolation", "-o", folder, clone]
        subprocess.run(build, check=True)
        (source,) = folder.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    pins = re.findall(r"(?m)^(\w.*==.*) \\$", (ROOT / "requirements.lock").read_text())
    python = folder / "venv/bin/python"
    locked_pip_install(python, folder, "--no-compile", source, lock="\n".join(pins))
    remove_tree(clone)
    return folder / "venv/bin/cann-matrix"


@pytest.fixture
def plugin(project):
    """The user's own copy of the reference plugin."""
    return shutil.copytree(ROOT / "reference", project.path / "plugin")


@pytest.fixture(scope="session")
def default_run(tmp_path_factory, cache):
    """What a newcomer does, for the reference cells."""
    newcomer = Project(tmp_path_factory.mktemp("default"), cache)
    newcomer.cli("init")
    newcomer.first = newcomer.cli("run", "--engine", "docker", "--select", "target=reference")
    newcomer.cells = newcomer.saved()
    return newcomer


@pytest.fixture
def scripted(project):
    """Makes a target with no framework, built by a script: the quickest way through the stages."""

    def write(script, settings="", axes=""):
        project.write("src/build.sh", script)
        project.matrix(f"""
            matrix: {{target: t, arch: x86{axes}}}
            settings: {{{settings}}}
            targets:
              t:
                framework: paddle
                source: src
                build: {{command: bash build.sh}}
                env: {{ARCH: "${{{{ arch }}}}"}}
                pip: {{remove: [paddlepaddle, setuptools]}}
            """)
        return project

    return write


@pytest.fixture(scope="session")
def canns(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cann")
    return {version: standin.Cann(folder, version) for version in ("8.3.RC1", "8.5.0")}


@pytest.fixture
def ascend(project, site, canns, tmp_path):
    """Writes a matrix whose installers come from the site, in the vendor's layout."""
    for cann in canns.values():
        site.pages |= {
            f"/CANN/CANN%20{cann.version}/{name}": data for name, data in cann.files.items()
        }
    sums = {name: value for cann in canns.values() for name, value in cann.sums().items()}
    code = "void aclrtNewCall(); int aclInit(); void start() { aclInit(0); aclrtNewCall(); }"
    library = standin.library(tmp_path / "libuser.so", code, canns["8.5.0"].ascendcl)
    wheel = wheel_bytes(
        "user",
        tag="py3-none-linux_x86_64",
        files={"paddle_custom_device/libuser.so": library.read_bytes()},
    )
    (project.path / "user-1.0-py3-none-linux_x86_64.whl").write_bytes(wheel)
    project.env = {"CANN_MATRIX_HOST_ROOT": str(tmp_path / "host")}

    def write(cann="8.5.0", target=standin.BARE, catalog="", settings="from: installers", axes=""):
        project.write(
            "catalog.yaml", f"installer_host: {site.url}\nchecksums: {json.dumps(sums)}\n{catalog}"
        )
        project.matrix(
            f"matrix: {{target: t, cann: {cann}, arch: x86, chip: 910b, os: debian12{axes}}}\n"
            f"settings: {{catalog: catalog.yaml, cann: {{min_free: 1g, {settings}}}}}\n"
            f"targets: {{t: {target.replace('WHEEL', 'user-1.0-py3-none-linux_x86_64.whl')}}}"
        )
        return project

    return write


@pytest.fixture
def on_cards(ascend, plugin, tmp_path):
    """The reference plugin under the name npu. It refuses to load unless the driver answers."""
    for name, old, new in (
        ("runtime.cc", '"reference"', '"npu"'),
        ("indexing.h", ", reference,", ", npu,"),
    ):
        (plugin / name).write_text((plugin / name).read_text().replace(old, new))
    (plugin / "acl.cc").write_text(
        '#include <cstdlib>\nextern "C" int aclInit(const char*);\n'
        "static int started = aclInit(nullptr) ? (std::_Exit(255), 0) : 1;\n"
    )
    with (plugin / "CMakeLists.txt").open("a") as file:
        file.write(
            textwrap.dedent("""
            file(READ /usr/local/Ascend/driver/version.info driver)
            message(STATUS "Building for ${SOC_VERSION} with $ENV{JOBS} jobs")
            target_sources(paddle-reference PRIVATE acl.cc)
            target_link_libraries(paddle-reference PRIVATE $ENV{ASCEND_HOME_PATH}/lib64/libascendcl.so)
            """)
        )
    cards = {0: ("910B3", "Critical", 3400), 2: ("910B3", "OK", 30000), 5: ("910B3", "Alarm", 3400)}
    standin.host(tmp_path / "host", cards)
    target = """{framework: paddle, source: plugin, memory: 3g, env: {ATB_CXX_ABI: 1},
        cmake: {SOC_VERSION: "${{ soc_version }}", REFERENCE_PROFILE: infer},
        probes: {ops: {only: [add, erf], dtypes: float32, gradients: no}, workload: off, lifecycle: off}}"""
    return ascend(target=target, axes=", paddle: 3.3.1")


@pytest.fixture
def check(project):
    """Runs `check` in a project that has the sample scripts, and returns its cells."""
    shutil.copytree(ROOT / "tests/check/scripts", project.path, dirs_exist_ok=True)

    def run(*arguments, code):
        project.last = project.cli("check", "--json", "--engine", "docker", *arguments, code=code)
        return json.loads(project.last.stdout)["cells"]

    return run
