"""The fixture `lab`: the real pipeline on the engine in memory. No Docker is needed."""

import contextlib

import pytest
import standin
from memory import MemoryEngine, Software, native_wheel
from support import wheel_bytes

from harness.ascend.host import AscendHost
from harness.matrix.cells import select
from harness.pipeline import nightly
from harness.pipeline.run import local_backend, run_matrix
from harness.pipeline.session import Options, open_session
from harness.plan.plan import make_plan
from harness.report.progress import Progress
from harness.results.history import History

WHEEL = "mine-1.0-py3-none-linux_x86_64.whl"
TARGETS = f"""
targets:
  bare: {{framework: paddle, wheel: {WHEEL}, pip: {{remove: {standin.EVERYTHING}}}}}
  ready: {{extends: bare, READY}}
  built: {{extends: bare, source: src, BUILT}}
"""


class RealHost(AscendHost):
    """The stand-in's files, taken for a real host's. Only this way can a test reach `ascend`."""

    is_real = True


class Lab:
    """A project, an index, a host and an engine, all of which a test may change between runs."""

    def __init__(self, project, site, root):
        self.project, self.site, self.out = project, site, project.path / "reports"
        self.index = f"{site.url}/simple"
        self.software = Software()
        self.engine = MemoryEngine(self.software)
        self.host = AscendHost(root)
        self.history = History(self.out / "history")
        self.wheel = project.path / WHEEL
        self.wheel.write_bytes(native_wheel())
        project.write("src/CMakeLists.txt", "")
        site.publish("pytest-1.0-py3-none-any.whl", wheel_bytes("pytest"))

    def matrix(self, block="target: ready", more="probes: [ops, workload]", ready="", built=""):
        targets = TARGETS.replace("READY", ready).replace("BUILT", built)
        self.project.matrix(f"matrix: {{arch: x86, {block}}}\n{more}\n{targets}")

    def on_cards(self, cards, block="", real=True, **matrix):
        """`cards` are the MB in use on each."""
        chips = {number: ("910B3", "OK", used) for number, used in enumerate(cards)}
        self.host = (RealHost if real else AscendHost)(standin.host(self.host.root, chips))
        self.matrix(f"target: ready, cann: 8.5.0, chip: 910b, {block}", **matrix)

    @contextlib.contextmanager
    def backend(self, plan, options, progress):
        pip = {"index-url": self.index, "retries": "0"}
        with open_session(
            plan, options, progress, pip=pip, engine=self.engine, host=self.host
        ) as session:
            yield local_backend(session)

    def _arguments(self, selectors, options):
        plan = make_plan(self.project.path / "matrix.yaml")
        options = Options(out=self.out, cache=self.project.cache, **options)
        return plan, select(plan.jobs, selectors), options, self.history

    def _progress(self):
        return Progress(out=self.out, live=False)

    def run(self, *selectors, **options):
        self.last = run_matrix(*self._arguments(selectors, options), self.backend, self._progress())
        return self.last.results.cells

    def one(self, *selectors, **options):
        (cell,) = self.run(*selectors, **options)
        return cell

    def nightly(self, *selectors, **options):
        arguments = self._arguments(selectors, options)
        return nightly.run_nightly(*arguments, self.out / "site", self.backend, self._progress())

    def ran(self, *selectors, **options):
        """The stages of the only cell that a run does not reuse."""
        return [
            s.name for s in self.one(*selectors, **options).stages if not s.reused and not s.lookup
        ]


@pytest.fixture
def lab(project, site, tmp_path, monkeypatch):
    monkeypatch.setattr(nightly, "write_site", lambda *_: None)  # tests/report/site has the site.
    made = Lab(project, site, tmp_path / "host")
    made.matrix()
    return made
