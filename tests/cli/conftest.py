import pytest
import standin
from support import wheel_bytes

MATRIX = f"""
matrix: {{target: mine, cann: 8.5.0, arch: x86, chip: [910b, 310p, 310]}}
targets:
  mine:
    framework: paddle
    source: .
    pip: {{remove: {standin.EVERYTHING}}}
    cmake: {{SOC_VERSION: "${{{{ soc_version }}}}"}}
    unsupported: {{when: {{chip: 310}}, reason: it is too old, source: its manual}}
"""


@pytest.fixture
def extension(project, site, tmp_path, monkeypatch):
    """A project with two cells to build and one that is unsupported, on a host with no card."""
    project.matrix(MATRIX)
    project.write("CMakeLists.txt", "")
    site.publish("pytest-1.0-py3-none-any.whl", wheel_bytes("pytest"))
    monkeypatch.chdir(project.path)
    monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple")
    monkeypatch.setenv("CANN_MATRIX_CACHE", str(project.cache))
    monkeypatch.setenv("CANN_MATRIX_HOST_ROOT", str(tmp_path / "host"))
    return project
