import threading

import pytest
from hypothesis import settings
from support import Project, serve

from harness.errors import InputError
from harness.executor.log import Log
from harness.executor.step import StageContext
from harness.plan.plan import make_plan
from harness.redaction import Redactor

pytest.register_assert_rewrite("contract")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=150, database=None
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The default run goes first: it makes, side by side, the images that the others need."""
    items.sort(key=lambda item: ("engine" in item.path.parts, item.path.name != "test_main_job.py"))


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project", tmp_path / "cache")


@pytest.fixture
def step(tmp_path):
    log = Log(tmp_path / "log", Redactor(), lambda _: None)
    yield StageContext(
        name="test",
        log=log,
        scratch=tmp_path,
        timeout=600,
        timeout_setting="image",
        memory=1 << 30,
        cancel=threading.Event(),
    )
    log.close()


@pytest.fixture
def site():
    with serve() as served:
        yield served


@pytest.fixture
def plan(project):
    project.write("src/CMakeLists.txt", "")
    return lambda text: make_plan(project.matrix(text))


@pytest.fixture
def mistakes(plan, project):
    """The lines of the error, each as `LINE: message`."""

    def read(text):
        with pytest.raises(InputError) as raised:
            plan(text)
        prefix = f"{project.path / 'matrix.yaml'}:"
        return [
            line[len(prefix) :]
            for line in str(raised.value).splitlines()
            if line.startswith(prefix)
        ]

    return read
