import asyncio
import threading
import time

from recbole_stchgat.server import sessions
from recbole_stchgat.server.batching import Batcher, Overloaded
from recbole_stchgat.serving.events import Event
from recbole_stchgat.serving.journal import Logged


def test_waiting_jobs_share_a_batch_and_too_many_are_turned_away():
    sizes, go = [], threading.Event()

    def work(jobs):
        go.wait()
        sizes.append(len(jobs))
        return [KeyError() if job == 3 else -job for job in jobs]

    async def flood():
        batcher = Batcher(work, size=100)
        asyncio.get_running_loop().call_later(0.05, go.set)
        return await asyncio.gather(*map(batcher.submit, range(300)), return_exceptions=True)

    results = asyncio.run(flood())
    assert sizes == [100, 100, 56]
    assert (results[2], type(results[3]), results[255]) == (-2, KeyError, -255)
    assert {type(result) for result in results[256:]} == {Overloaded}


def followed(*events, ago=0):
    position = int((time.time() - ago) * 1e6)
    (store := sessions.FollowedSessions()).add(Logged(position, 0, Event(*e)) for e in events)
    return store


def items(store, session="s"):
    return "".join(event.item for event in store.clicks(session))


def test_a_session_is_kept_in_order_and_ends_after_a_pause_or_with_another_visitor():
    assert items(followed(("s", "a", 1), ("s", "c", 3), ("s", "b", 2))) == "abc"
    assert items(followed(("s", "a", 1), ("s", "b", 30_000))) == "b"
    assert items(followed(("s", "a"), ago=30_000)) == ""
    visitors = [{}, {"@visitor": 1}, {"@visitor": 2}]
    events = [("s", item, 1, tags) for item, tags in zip("abc", visitors, strict=True)]
    assert (items(followed(*events[:2])), items(followed(*events))) == ("ab", "c")


def test_the_idlest_sessions_make_room(monkeypatch):
    monkeypatch.setattr(sessions, "_CLICKS_OF_ALL", 3)
    store = followed(("s", "a"), ("t", "b"), ("s", "c"), ("u", "d"))
    assert [items(store, name) for name in "stu"] == ["ac", "", "d"]
