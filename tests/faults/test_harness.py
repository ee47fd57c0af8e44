"""A short run against the real cluster, and the harness's own guards."""

from collections import Counter
from itertools import islice

import pytest

from realtime.app import FEATURES
from realtime.engine.feature import Catalog
from realtime.engine.resources import Signals
from tests.faults import needs, schedule
from tests.faults.broken import BUILDS
from tests.faults.faults import FAULTS
from tests.faults.history import NEVER
from tests.faults.run import run
from tests.faults.schedule import Blow, Episode
from tests.faults.soak import growth
from tests.faults.stories import Story
from tests.faults.summary import Totals

# A fixed few, because a random schedule of this length might hold nothing but slow links.
SHORT = [
    Episode([Blow("bus-drops", 0, 2), Blow("clock-wrong", 1, 2), Blow("cut-after-commit", 2, 2)], calm=0),
    Episode([Blow("redis-rewound", 0, 1), Blow("node-killed", 0, 0.1, delay=1.5)], calm=0),
    Episode([Blow("redis-cut-off", 1, 2), Blow("postgres-crashed", 0, 0.1, delay=1.5)], calm=0),
]


@pytest.mark.timeout(600)
async def test_the_promises_hold_through_a_short_run():
    result = await run(SHORT, NEVER, read_pause=0.03)
    assert not result.complaints(), "\n".join([*result.complaints(), str(result.totals)])


def test_the_checker_knows_everything_that_the_features_declare():
    """And the short run fails unless its traffic has used all that the checker knows."""
    catalog = Catalog(FEATURES)
    resources = catalog.resources.values()
    assert catalog.resources.keys() == needs.RESOURCES.keys()
    assert catalog.requests.keys() == needs.REQUESTS.keys()
    assert {each.name for each in resources if isinstance(each, Signals)} == {*needs.SIGNALS.values()}
    assert {each.name: each.max_age for each in resources if getattr(each, "max_age", None)} == needs.MAX_AGES


def test_a_seed_fixes_the_schedule_and_every_fault_comes_up_alone_and_with_others():
    first, again, other = (list(islice(schedule.mixed(seed), 600)) for seed in (1, 1, 2))
    assert first == again != other
    for is_alone in (True, False):
        chosen = [episode for episode in first if (len(episode.blows) == 1) == is_alone]
        assert {blow.fault for episode in chosen for blow in episode.blows} == FAULTS.keys()
    assert all(len({blow.part for blow in episode.blows}) == len(episode.blows) for episode in first)


def test_a_run_with_too_little_in_it_fails():
    assert Totals.of(Story().history, 60, {}).shortfalls() == ["No fault struck."]
    names = ["reads that succeeded", "commands that succeeded", "pushes checked", "revocations", "cache hits"]
    plenty, faults = Counter(dict.fromkeys(names, 10_000)), Counter({"node-killed": 10})
    assert not Totals(faults=faults, counts=plenty).shortfalls()
    for name in names:
        [complaint] = Totals(faults=faults, counts=plenty - Counter({name: 9_999})).shortfalls()
        assert name in complaint


@pytest.mark.parametrize("name", BUILDS)
def test_a_broken_build_still_finds_its_function(name, monkeypatch):
    BUILDS[name].apply(monkeypatch)
    assert monkeypatch._setattr


def test_the_soak_tells_a_slow_leak_from_bursts():
    bursts = [40 + 200 * (number % 7 == 0) for number in range(120)]
    assert not list(growth({("node 0", "tasks"): bursts}))
    [complaint] = growth({("node 0", "tasks"): [tasks + number / 3 for number, tasks in enumerate(bursts)]})
    assert "tasks rose" in complaint
