"""Nothing breaks because an index has published something later."""

import hashlib
import os
import re
import shutil
import subprocess
import sys

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT, wheel_bytes

from harness.catalog.load import load_catalog
from harness.plan.lock import constraints, cut_off

try:
    import tomllib
except ImportError:
    import tomli as tomllib

BACKEND = """
import shutil
def build_editable(folder, *_, **__):
    return shutil.copy("own-1.0-py3-none-any.whl", folder).rpartition("/")[2]
"""


@pytest.fixture
def checkout(project, site):
    """The real script, with locks of toy packages. The index has a newer release of each."""

    def lock(*packages):
        lines = []
        for name, requires in packages:
            for version in ("1.0", "2.0"):
                wheel = wheel_bytes(name, version, requires=requires)
                site.publish(f"{name}-{version}-py3-none-any.whl", wheel)
            sha256 = hashlib.sha256(wheel_bytes(name, requires=requires)).hexdigest()
            lines.append(f"{name}==1.0 --hash=sha256:{sha256}\n")
        return "".join(lines)

    runtime = lock(("plugin", ["lib[extra]"]), ("lib", []))
    project.write("requirements.lock", runtime)
    project.write("requirements-dev.lock", runtime + lock(("linter", [])))
    system = "requires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"
    project.write("pyproject.toml", f"[build-system]\n{system}")
    project.write("backend.py", BACKEND)
    project.write("harness/__init__.py", "")
    (project.path / "own-1.0-py3-none-any.whl").write_bytes(wheel_bytes("own"))
    shutil.copytree(ROOT / "scripts", project.path / "scripts")
    env = {**os.environ, "PIP_INDEX_URL": f"{site.url}/simple", "PYTHON": sys.executable}
    return lambda *words: subprocess.Popen([project.path / "scripts/setup", *words], env=env)


def test_set_up_installs_the_lock_and_no_tool_that_the_main_job_lacks(checkout, project, site):
    def installed():
        found = (path.stem for path in project.path.glob(".venv/lib/*/*/*.dist-info"))
        return {name for name in found if not name.startswith(("pip-", "setuptools-"))}

    linter = site.pages.pop("/simple/linter/")
    assert [process.wait() for process in [checkout(), checkout()]] == [0, 0]
    assert installed() == {"lib-1.0", "plugin-1.0", "own-1.0"}
    assert site.requests.count("/files/lib-1.0-py3-none-any.whl") == 1
    assert checkout("dev").wait() != 0
    site.requests.clear()
    assert (checkout().wait(), site.requests) == (0, [])
    site.pages["/simple/linter/"] = linter
    assert checkout("dev").wait() == 0
    assert installed() == {"lib-1.0", "plugin-1.0", "own-1.0", "linter-1.0"}


def pins(name):
    return set(re.findall(r"(?m)^([\w.-]+)==(\S+)", (ROOT / name).read_text()))


def test_the_runtime_lock_has_the_dependencies_and_no_development_tool():
    runtime, everything = pins("requirements.lock"), pins("requirements-dev.lock")
    assert runtime < everything
    assert not {"mypy", "selenium", "cibuildwheel", "dask", "pytest"} & dict(runtime).keys()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(
        Requirement, [*project["dependencies"], *project["optional-dependencies"]["fleet"]]
    ):
        versions = [v for name, v in everything if name == canonicalize_name(wanted.name)]
        assert list(wanted.specifier.filter(versions)) == versions != [], wanted


def limited(*requirements):
    return {Requirement(line).name for line in constraints(requirements).splitlines()}


def test_the_package_lock_limits_all_that_the_catalog_installs():
    data = load_catalog().data
    named = [name for f in data.frameworks.values() for name in (*f.companions, *f.probe_packages)]
    named += [text for rule in data.pip for text in rule.install]
    assert {canonicalize_name(Requirement(text).name) for text in named} <= limited()
    assert not {"torch", "torch-npu", "paddlepaddle"} & limited()
    assert cut_off().year >= 2026


@pytest.mark.parametrize(
    ("requirement", "stays"),
    [
        ("numpy", True),
        ("numpy<2", True),
        ("NumPy>=1.21", True),
        ("numpy==1.26.4", True),
        ("numpy>=999; python_version < '3'", True),
        ("NumPy>=999", False),
        ("numpy==999.*", False),
        ("numpy @ https://example.test/numpy.whl", False),
    ],
)
def test_a_requirement_lifts_only_its_own_limit(requirement, stays):
    assert limited(requirement) == limited() - (set() if stays else {"numpy"})
