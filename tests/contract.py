"""What every engine must do. A subclass gives the fixture `engine`: an engine, or the name of one."""

import tarfile
import threading
from dataclasses import replace

import pytest
from support import wheel_bytes

from harness.errors import InfrastructureError, Interrupted
from harness.pipeline.cell import Handover, open_cell, run_stages, stages_before
from harness.pipeline.session import Options, open_session
from harness.pipeline.stages.build import build_wheel
from harness.pipeline.stages.runtime import Runtime
from harness.plan.plan import make_plan
from harness.report.progress import Progress
from harness.stops import StopCause

MATRIX = """
    matrix: {target: t, arch: [x86, arm], package: [one, two]}
    targets:
      t:
        framework: paddle
        wheel: w-1.0-py3-none-any.whl
        pip: {remove: [paddlepaddle, setuptools], install: "${{ package }}"}
    """


class EngineContract:
    @pytest.fixture
    def prepare(self, engine, project, site, tmp_path):
        """Takes a cell up to its runtime environment."""
        for name in ("one", "two"):
            site.publish(f"{name}-1.0-py3-none-any.whl", wheel_bytes(name))
        (project.path / "w-1.0-py3-none-any.whl").write_bytes(wheel_bytes("w"))
        plan = make_plan(project.matrix(MATRIX))
        named = isinstance(engine, str)
        options = Options(
            out=tmp_path, cache=project.cache, pull="never", engine=engine if named else "auto"
        )
        with open_session(
            plan,
            options,
            Progress(1, tmp_path, verbose=False, live=False),
            pip={"index-url": f"{site.url}/simple"},
            engine=None if named else engine,
        ) as self.session:

            def run(identity):
                cell = open_cell(self.session, next(j for j in plan.jobs if j.id == identity))
                return run_stages(cell, stages_before(build_wheel), Handover())

            yield run

    @pytest.fixture
    def sandbox(self, prepare, step):
        found = prepare("t-x86_64-package_one")
        assert not found.stop
        engine = self.session.services.engine
        return lambda step=step: engine.sandbox(step, found[Runtime].environment, online=False)

    def test_files_go_in_and_come_out(self, sandbox, tmp_path):
        (tmp_path / "file").write_bytes(b"\xff\x00")
        with tarfile.open(tmp_path / "packed.tar", "w") as archive:
            archive.add(tmp_path / "file", "unpacked/file")
        with sandbox() as box:
            box.put({"out/a b": b"text", "out/deeper/c": b"", "in/d": tmp_path / "file"})
            box.unpack(tmp_path / "packed.tar")
            assert (
                box.run(["cp", "in/d", "out/d"]) == box.run(["cp", "unpacked/file", "out/e"]) == 0
            )
            fetched = {path.name: path.read_bytes() for path in box.fetch("out")}
            assert fetched == {"a b": b"text", "d": b"\xff\x00", "e": b"\xff\x00"}
            assert box.fetch("absent") == []
        with sandbox() as box:
            assert box.run(["cp", "in/d", "again"]) == 1

    def test_a_command_has_its_own_variables_and_writes_to_the_log(self, sandbox, step):
        with sandbox() as box:
            assert box.run(["printenv", "OURS"], {"OURS": "a $b"}) == 0
            assert box.run(["printenv", "OURS"]) == 1
            assert box.run(["cp", "absent", "there"]) == 1
            box.check_memory()
        assert step.log.search("^a") == "a $b"
        assert "No such file" in step.log.search("absent")

    def test_a_deadline_or_an_interruption_ends_a_command(self, sandbox, step):
        late = replace(step)
        with sandbox(late) as box:
            late.timeout -= late.remaining - 0.2
            with pytest.raises(InfrastructureError, match="timed out"):
                box.run(["sleep", "600"])
        with sandbox() as box:
            threading.Timer(0.2, step.cancel.set).start()
            with pytest.raises(Interrupted):
                box.run(["sleep", "600"])

    def test_an_environment_holds_its_packages_and_is_named_by_them(self, prepare, sandbox):
        one, again, two = (
            prepare(f"t-x86_64-package_{name}")[Runtime].environment
            for name in ("one", "one", "two")
        )
        assert one.id == again.id != two.id
        with sandbox() as box:
            assert box.run(["python", "-c", "import one"]) == 0
            assert box.run(["python", "-c", "import two"]) == 1

    def test_another_architecture_is_unavailable(self, prepare):
        assert prepare("t-aarch64-package_one").stop.cause == StopCause.UNAVAILABLE
