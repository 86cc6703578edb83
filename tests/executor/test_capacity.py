"""Who runs when: on one host, and across a fleet."""

import contextlib
import pickle
import threading

import pytest
from records import result
from support import ROOT, wait_for

from harness.errors import Interrupted
from harness.executor.capacity import Capacity, Need
from harness.executor.eviction import trim
from harness.executor.store import Outcome, Store
from harness.pipeline.forecast import Forecast
from harness.plan.plan import make_plan

GIB = 1 << 30
BUILD = Need(rank=1, compiles=True)


def cores(capacity, stack, need):
    """What a stage gets at once; None if it would have to wait."""
    impatient = threading.Event()
    impatient.set()
    with contextlib.suppress(Interrupted):
        return stack.enter_context(capacity.admit(need, impatient))
    return None


@pytest.mark.parametrize(
    ("slots", "cpus", "gib", "builds", "needs", "expected"),
    [
        (2, 64, 512, 0, [Need(rank=1)] * 3, [1, 1, None]),
        (8, 64, 512, 1, [BUILD, Need(rank=1)], [64, None]),
        (8, 64, 512, 4, [BUILD] * 5, [17, 17, 17, 17, None]),
        (8, 64, 512, 1, [Need(rank=1), BUILD], [1, 64]),
        (
            8,
            64,
            32,
            2,
            [BUILD] * 3,
            [6, 6, None],
        ),  # 2 GiB a compiler, in three quarters of the host
        (8, 64, 32, 1, [Need(rank=1, memory=20 * GIB, compiles=True)] * 2, [10, None]),
        (2, 2, 1, 1, [Need(rank=1, memory=4 * GIB), Need(rank=1)], [1, None]),
        (4, 2, 24, 4, [BUILD] * 4, [2, 2, 2, 2]),
    ],
)
def test_stages_stay_within_slots_cores_and_memory(slots, cpus, gib, builds, needs, expected):
    capacity = Capacity(slots, cpus, gib * GIB)
    with contextlib.ExitStack() as stack:
        for build in [*range(builds)] * 2:
            stack.enter_context(capacity.expecting(build))
        assert [cores(capacity, stack, need) for need in needs] == expected


def test_the_longest_goes_first():
    capacity, order, never = Capacity(1, 1, GIB), [], threading.Event()

    def stage(rank):
        with capacity.admit(Need(rank=rank), never):
            order.append(rank)

    threads = [threading.Thread(target=stage, args=(rank,)) for rank in (5, 900, 1, 60)]
    with capacity.admit(Need(rank=0), never):
        for thread in threads:
            thread.start()
        wait_for(lambda: len(capacity._waiting) == 4)
    for thread in threads:
        thread.join()
    assert order == [900, 60, 5, 1]


def test_a_cell_keeps_its_slot_from_stage_to_stage(monkeypatch):
    monkeypatch.setattr("harness.executor.capacity._PLACE_KEPT", 3600)
    capacity, order, cancel = Capacity(1, 1, GIB), [], threading.Event()

    def later_cell():
        with capacity.admit(Need(rank=1, turn=1), cancel):
            order.append("later")

    thread = threading.Thread(target=later_cell)
    with capacity.admit(Need(rank=1), cancel):
        thread.start()
        wait_for(lambda: capacity._waiting)
    thread.join(0.3)
    with capacity.admit(Need(rank=1), cancel):
        order.append("earlier")
        monkeypatch.setattr("harness.executor.capacity._PLACE_KEPT", 0.01)
    thread.join()
    assert order == ["earlier", "later"]


def test_cells_start_in_the_order_of_their_last_times(plan, tmp_path):
    jobs = plan("""
        matrix:
          - {target: reference, arch: x86, profile: [infer, train]}
          - {target: paddle-legacy, cann: 6.0.1, arch: x86, chip: 910}
        """).jobs
    infer, train, legacy = jobs
    store = Store(tmp_path / "cache")
    assert Forecast(store).in_order(jobs) == [legacy, infer, train]
    slow = {"name": "build", "status": "passed", "seconds": 5000, "reused": False, "log": None}
    Forecast(store).learn([result(id=train.id, stages=[{**slow, "key": "", "date": ""}])])
    assert Forecast(store).in_order(jobs) == [train, legacy, infer]


def test_eviction_keeps_shared_files_and_waits_for_the_last_run(tmp_path):
    store = Store(tmp_path / "cache")
    store.claim()

    def blob(size):
        (tmp_path / "file").write_bytes(b"x" * size)
        return store.add(tmp_path / "file")

    stray, shared = blob(70_000), blob(50_000)
    store.put("old", Outcome(files={"a": shared, "b": blob(60_000)}))
    store.put("new", Outcome(files={"a": shared}))
    wait_for(
        lambda: (
            store.get("new")
            and (store.root / "stages/new.json").stat().st_mtime
            > (store.root / "stages/old.json").stat().st_mtime
        )
    )
    with store.using():
        assert trim(store, 0) == 0
    assert 130_000 < trim(store, 100_000) < 131_000
    assert (store.get("old"), store.is_intact(stray)) == (None, False)
    assert store.get("new").files == {"a": shared}


def test_every_built_in_target_can_travel_to_a_worker():
    plan = make_plan(ROOT / "matrix.yaml")
    copy = pickle.loads(pickle.dumps(plan))
    assert [job.as_json() for job in copy.jobs] == [job.as_json() for job in plan.jobs]
    assert copy.catalog.reported_family("910B3") == "910b"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scheduler --host 0.0.0.0", "anyone who can reach a fleet can run code"),
        ("worker --host 0.0.0.0", "anyone who can reach a fleet can run code"),
        ("run --scheduler fleet.invalid:8786", "anyone who can reach a fleet can run code"),
        ("run --scheduler tls://127.0.0.1", "needs certificates"),
        ("run --scheduler http://127.0.0.1", "is not a scheduler's address"),
        ("run --scheduler 127.0.0.1:99999", "is not a scheduler's address"),
        ("worker --tls-cert matrix.yaml", "needs both"),
        ("worker --tls-ca-file matrix.yaml --tls-cert x", "matrix.yaml: cannot be used"),
        ("scheduler --tls-ca-file x --tls-cert x", "x: cannot be read"),
        ("run --cache-size lots", "write it like 512m or 8g"),
    ],
)
def test_bad_options_are_refused_before_anything_listens(project, arguments, message):
    project.matrix("matrix: {target: reference}")
    assert message in project.cli(*arguments.split(), code=2).stderr
