"""These tests need a real Docker daemon on an x86_64 host. In CI its absence is a failure."""

import os
import shutil

import pytest
from support import ROOT, Project

from harness.engines.daemon import Daemon, NoDaemonError
from harness.files import remove_tree


@pytest.fixture(scope="session", autouse=True)
def daemon():
    try:
        found = Daemon()
        problem = None if found.machine.arch == "x86_64" else "these tests need an x86_64 daemon"
    except NoDaemonError as error:
        problem = str(error)
    if problem:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)
    return found


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One for all the tests, so that Paddle is downloaded once."""
    folder = tmp_path_factory.mktemp("cache")
    yield folder
    remove_tree(folder)


@pytest.fixture
def project(tmp_path, cache):
    folder = tmp_path / "my 项目"
    folder.mkdir()
    return Project(folder, cache)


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
