"""Choosing and leasing cards."""

import os
import threading

import pytest
import standin

from harness.ascend.cards import Cards
from harness.ascend.host import AscendHost
from harness.catalog.load import load_catalog
from harness.errors import Interrupted
from harness.executor.owner import this_machine
from harness.matrix.model import CardSettings
from harness.stops import HostFaultError

CATALOG = load_catalog()
FREE = ("910B2", "OK", 3372)


@pytest.fixture
def cards(tmp_path):
    def make(chips, **settings):
        host = AscendHost(standin.host(tmp_path, chips))
        return Cards(host, CATALOG, CardSettings.model_construct(**settings), reachable=True)

    return make


def lease(cards, most=1, family="910b"):
    """Gives up in place of waiting."""
    impatient = threading.Event()
    return cards.lease(family, most, impatient, lambda _: impatient.set())


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("910B", "910"),
        ("910ProB", "910"),
        ("910B4-1", "910b"),
        ("Ascend910", "a3"),
        ("310P3", "310p"),
        ("310", "310"),
        ("310B4", "310b"),
        ("Ascend950PR", "950"),
        ("999", None),
    ],
)
def test_the_family_of_a_reported_name(name, family):
    assert CATALOG.reported_family(name) == family


def test_leases_never_overlap_and_end_with_their_block(cards):
    host = cards({1: FREE, 4: FREE, 6: ("910B2", "OK", 9835)})
    with lease(host) as first, lease(cards({1: FREE, 4: FREE})) as second:
        assert [chip.device for chip in first.chips + second.chips] == [1, 4]
        assert sorted(second.devices.values()) == [
            "/dev/davinci4",
            "/dev/davinci_manager",
            "/dev/devmm_svm",
            "/dev/hisi_hdc",
        ]
        assert (second.visible, second.privileged) == ({"ASCEND_RT_VISIBLE_DEVICES": "1"}, False)
        with pytest.raises(Interrupted), lease(host):
            pass
    with lease(host, most=8) as everything:
        assert [chip.device for chip in everything.chips] == [1, 4]


def test_a_waiter_is_told_of_live_holders_only(cards):
    host, cancel, told = cards({0: FREE}), threading.Event(), []
    host._lock_file("davinci0").with_suffix(f".{this_machine()}-1-99999999999").touch()
    cancel.set()
    with lease(host), pytest.raises(Interrupted):
        host.lease("910b", 1, cancel, told.append).__enter__()
    assert (told, host._holders("davinci0")) == ([{os.getpid()}], set())


def test_cards_that_other_processes_use_are_not_waited_for(cards):
    with (
        pytest.raises(HostFaultError, match="davinci0 is holding 9835 MB"),
        lease(cards({0: ("910B4", "OK", 9835)})),
    ):
        pass


def test_a3_chips_go_in_pairs(cards):
    with lease(cards(dict.fromkeys(range(3), ("Ascend910", "OK", 3000))), family="a3") as pair:
        assert len(pair.chips) == 2


def test_the_ascend_runtime_gets_numbers_in_place_of_nodes(cards):
    with lease(cards({3: FREE}, runtime="ascend")) as held:
        assert (held.runtime, held.env, held.devices) == (
            "ascend",
            {"ASCEND_VISIBLE_DEVICES": "3"},
            {},
        )
        assert list(held.mounts.values()) == ["/usr/local/Ascend/driver/version.info"]
