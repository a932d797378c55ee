"""A Diginetica model behind `stchgat serve`, loaded over loopback by wrk on the same cores."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from generated import generated_sessions
from harness import Figures, main, timed

from recbole_stchgat import Recommender, run
from recbole_stchgat.storage.benchmarks import load_benchmark
from recbole_stchgat.training.continuing import continued

EVENTS_PER_SECOND, EVENT_SENDERS, MANY_ITEMS = 200, 40, 1_000_000
MODEL = os.environ.get("MODEL", "model")  # a finished run's folder saves the training
WRK_SCRIPT = """
local requests, sent = {}, 0
function init()
  for body in io.lines("bodies") do
    local headers = {["Content-Type"] = "application/json"}
    requests[#requests + 1] = wrk.format("POST", "/recommend", headers, body)
  end
end
function request() sent = sent + 1; return requests[sent % #requests + 1] end
function done(all, latency)
  local e = all.errors
  print(string.format('{"per_s": %f, "p50_ms": %f, "p99_ms": %f, "errors": %d}',
    1e6 * all.requests / all.duration, latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


def model() -> str:
    if not Path(MODEL).exists():
        run("diginetica", output=MODEL)
    return MODEL


@cache
def test_sessions() -> list[list[str]]:
    split = load_benchmark("diginetica", Path("dataset/diginetica"))
    return [[split.tokens[item] for item in clicks] for clicks in split.test.clicks.tolist()]


@contextmanager
def server(workers: int) -> Iterator[tuple[psutil.Process, int]]:
    """Its process and its port."""
    with TemporaryDirectory(dir=".") as folder:
        options = ["--port=0", f"--workers={workers}", f"--events={folder}/events.sqlite"]
        command = [sys.executable, "-m", "recbole_stchgat", "serve", model(), *options]
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process, int(re.findall(r":(\d+)/docs", process.stderr.readline())[0])
            finally:
                process.terminate()


def send_events(port: int, seconds: int, sender: int) -> int:
    """One event a request, on a fixed schedule. Returns how many were acknowledged in time."""
    sessions = enumerate(test_sessions()[sender::EVENT_SENDERS] * 20)
    events = ({"session": f"{sender}/{n}", "item": item} for n, own in sessions for item in own)
    connection, started, count = HTTPConnection("127.0.0.1", port), time.monotonic(), 0
    while time.monotonic() < started + seconds:
        due = started + (count * EVENT_SENDERS + sender) / EVENTS_PER_SECOND
        time.sleep(max(due - time.monotonic(), 0))
        body = json.dumps({"events": [next(events) | {"id": count}]})
        connection.request("POST", "/events", body, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        assert (answer.read(), answer.status) == (b'{"accepted":1}', 200)
        count += 1
    return count


def wrk(port: int, connections: int, seconds: int) -> Figures:
    options = ["-t1", f"-c{connections}", f"-d{seconds}", "--timeout=60", "--script=wrk.lua"]
    printed = subprocess.check_output(["wrk", *options, f"http://127.0.0.1:{port}"], text=True)
    return json.loads(printed.splitlines()[-1])


def load(workers: int, connections: list[int], seconds: int) -> Figures:
    """For each of `connections` in turn, so many clients each ask again as soon as they can."""
    bodies = (json.dumps({"items": session[:-1]}) for session in test_sessions())
    Path("bodies").write_text("\n".join(bodies))
    Path("wrk.lua").write_text(WRK_SCRIPT)
    with server(workers) as (process, port), ThreadPoolExecutor(EVENT_SENDERS) as pool:
        wrk(port, 16, 30)  # the workers load the model
        total, rounds = seconds * len(connections), []
        sent = pool.map(partial(send_events, port, total), range(EVENT_SENDERS))
        for count in connections:
            figures = wrk(port, count, seconds)
            memory = sum(each.memory_info().rss for each in [process, *process.children()])
            rounds.append({"connections": count, **figures, "rss_mb": memory / 2**20})
        return {"rounds": rounds, "events_per_s": sum(sent) / total}


def median_ms(recommender: Recommender, sessions: list[list[str]], **filters: object) -> float:
    times = (timed(partial(recommender.recommend, session, **filters)) for session in sessions)
    return 1000 * statistics.median(times)


def standing_filter() -> Figures:
    """A tenth of the model's items are among the 100,000 ids."""
    plain, restricted, sessions = *map(Recommender.load, [model()] * 2), test_sessions()[:1000]
    own = plain.vocabulary.tokens[1::10]
    denied = frozenset(own + [f"other {number}" for number in range(100_000 - len(own))])
    restricted.restrict(deny=denied)
    return {
        "none_ms": median_ms(plain, sessions),
        "restrict_ms": median_ms(restricted, sessions),
        "frozenset_ms": median_ms(plain, sessions, deny=denied),
    }


def million_items() -> Figures:
    """The model goes on for an epoch of generated sessions, which bring it further items."""
    trained = Recommender.load(model()).trained
    scorer, tokens = trained.pipeline.scorer, list(trained.tokens)
    added = generated_sessions(MANY_ITEMS, MANY_ITEMS - len(tokens))
    added = added.renumbered(np.arange(len(tokens), MANY_ITEMS))
    tokens += [f"added {number}" for number in range(len(tokens), MANY_ITEMS)]
    past = scorer.dataset.sessions.followed_by(added)
    scorer = continued(scorer, past, len(added), tokens, epochs=1)
    pipeline = trained.pipeline.over(scorer, type(trained.pipeline.index).of(past))
    Recommender(replace(trained, pipeline=pipeline, tokens=tokens)).save("large")

    indexed, exact = (Recommender.load("large", exact=is_exact) for is_exact in (False, True))
    generated = [[tokens[item] for item in own] for own in added.between(0, 200).clicks.tolist()]
    figures = {"first_call_s": timed(lambda: indexed.recommend(generated[0]))}
    for name, sessions in ("real", test_sessions()[:200]), ("generated", generated):
        pairs = zip(*(each.recommend_many(sessions) for each in (indexed, exact)), strict=True)
        figures[name] = {
            "indexed_ms": median_ms(indexed, sessions),
            "exact_ms": median_ms(exact, sessions[:50]),
            "share_found": np.mean([len(dict(a).keys() & dict(b).keys()) / 20 for a, b in pairs]),
        }
    return figures


MEASUREMENTS = {
    "standing filter": standing_filter,
    "one worker": partial(load, 1, [1, 8, 16, 32], 10),
    "two workers": partial(load, 2, [2, 16, 32, 64], 10),
    "ten minutes": partial(load, 2, [32] * 10, 60),
    "million items": million_items,
}


def ratios(figures: Figures) -> Figures:
    first, *_, last = figures["ten minutes"]["rounds"]
    return {"memory after ten minutes over that after one": last["rss_mb"] / first["rss_mb"]}


if __name__ == "__main__":
    main(MEASUREMENTS, ratios)
