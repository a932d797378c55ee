import random
import shutil
from pathlib import Path

import pytest

from recbole_stchgat.serving.journal import Change, Journal
from recbole_stchgat.storage.event_log import CHANGES, EVENTS, SQLiteLog
from recbole_stchgat.storage.redis_log import RedisLog
from tests.server.processes import Redis


@pytest.fixture(params=["sqlite", "redis"])
def log(request, tmp_path):
    if request.param == "sqlite":
        yield SQLiteLog(tmp_path / "log", keep=10)
    else:
        with (redis := Redis(tmp_path)).running():
            yield RedisLog(redis.url, keep=10)


def test_it_keeps_the_latest_events_once_and_the_last_change_of_each_key(log):
    rng, events, changes = random.Random(0), {}, {}
    for step in range(100):
        entries = [(rng.randrange(-15, 15), f"{step} {n}") for n in range(rng.randrange(5))]
        for stream in EVENTS, CHANGES:
            log.append(stream, entries)
        for key, text in entries:
            events.setdefault(key, text)
            changes.pop(key, None)
            changes[key] = text
        events = dict(list(events.items())[-10:])
        log.remove(EVENTS, [key := rng.randrange(-15, 15)])
        events.pop(key, None)
        for stream, expected in (EVENTS, events), (CHANGES, changes):
            found = log.read(stream, 0, 100)
            assert [entry[1:] for entry in found] == list(expected.items())
            assert not found or log.read(stream, found[0][0], 2) == found[1:3]


def test_a_log_of_format_1_opens():
    shutil.copy(Path(__file__).parents[1] / "stored/events-format-1.sqlite", "log")
    with Journal.open(Path(), "log") as journal:
        (events,), (changes,) = journal.events(), journal.changes()
    assert [entry.event for entry in events] == [("5e", "a", 1.7e9, {"@event": 7})]
    assert list(changes.values()) == [Change("a", "price", 2.5)]
