"""Which workers have the resources for a piece of work, and how its files travel."""

import random
from types import SimpleNamespace

import pytest

from harness.errors import InfrastructureError
from harness.executor.store import Store
from harness.fleet.messages import WorkerInfo, attach, read_piece, store_files
from harness.fleet.placement import Placement, choose

MIB = 1 << 20
WORKERS = [
    WorkerInfo(name=name, cache=name, arch=arch, images=True, slots=1, chips=chips, release="1")
    for name, arch, chips in [
        ("kunpeng", "aarch64", {}),
        ("a2", "aarch64", {"910B3": "910b"}),
        ("duo", "x86_64", {"310P3": "310P3"}),  # Its own catalog does not know the chip.
    ]
]


@pytest.mark.parametrize(
    ("axes", "options", "builders", "probers"),
    [
        ("cann: 8.5.0, arch: arm, chip: 910b", {}, ["kunpeng"], ["a2"]),
        ("cann: 8.5.0, arch: arm, chip: 910", {}, ["kunpeng"], []),
        ("cann: 8.5.0, arch: arm, chip: 910", {"without_cards": True}, ["kunpeng"], ["kunpeng"]),
        ("cann: 8.5.0, arch: x86, chip: 910b", {"emulate": True}, ["duo"], []),
        ("cann: 8.5.0, arch: x86, chip: 310p", {}, ["duo"], ["duo"]),
        ("arch: arm", {}, ["kunpeng"], ["kunpeng"]),
    ],
)
def test_placement(plan, axes, options, builders, probers):
    def names(choices):
        needs = choose(choices, WORKERS)
        return [worker.name for worker in WORKERS if needs and needs <= worker.resources]

    made = plan(
        f"matrix: {{target: t, {axes}}}\ntargets: {{t: {{framework: paddle, source: src}}}}"
    )
    rules = Placement(
        made.catalog, SimpleNamespace(**{"emulate": False, "without_cards": False, **options})
    )
    assert names(rules.to_build(made.jobs[0])) == builders
    assert names(rules.to_probe(made.jobs[0], WORKERS)) == probers


def test_small_files_are_attached_and_large_ones_are_asked_for_once(tmp_path):
    ours, theirs = (
        SimpleNamespace(store=store, file=store.blob)
        for store in (Store(tmp_path / "ours"), Store(tmp_path / "theirs"))
    )
    sizes, asked = {}, []
    for size in (0, 600_000, 700_000, 8 * MIB, 9 * MIB):
        (tmp_path / "file").write_bytes(random.Random(size).randbytes(size))
        sizes[ours.store.add(tmp_path / "file")] = size

    def ask(sha256, offset):
        asked.append((sizes[sha256], offset))
        return read_piece(ours, sha256, offset)

    attached = attach(ours, sizes)
    with pytest.raises(InfrastructureError, match="damaged"):
        store_files(theirs, attached, lambda *_: b"something else")
    for _ in range(2):
        store_files(theirs, attached, ask)
    assert all(map(theirs.store.is_intact, sizes))
    assert asked == [(700_000, 0), *((n * MIB, at) for n in (8, 9) for at in (0, 8 * MIB))]
