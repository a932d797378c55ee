"""How fast a model takes events and is replayed, on a log's test period.

Give it the output folder of a run, and that run's log, in $MODEL and $LOG.
"""

import os
import statistics
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Figures, main, timed

from recbole_stchgat import Recommender
from recbole_stchgat.models.memory import peak_rss_mb

os.environ.update({name: str(Path(os.environ[name]).resolve()) for name in ("MODEL", "LOG")})


def observe() -> Figures:
    """Generated events, of sessions that overlap, with a tenth on new items."""
    recommender, random = Recommender.load(os.environ["MODEL"]), np.random.default_rng(0)
    known = np.array(recommender.vocabulary.tokens[1:], object)
    items = np.append(known, [f"new {number}" for number in range(len(known) // 10)])

    def events(first: int, count: int) -> pd.DataFrame:
        numbers = first + np.arange(count)
        sessions = numbers // 4 + random.integers(0, 50, count)
        times = 1.7e9 + numbers / 10
        return pd.DataFrame(
            {"session": sessions, "item": random.choice(items, count), "time": times}
        )

    recommender.observe(events(0, 10))
    singles, listed = (events(first, 10 * first).to_dict("records") for first in (200, 10_000))
    one = statistics.median(timed(partial(recommender.observe, event)) for event in singles)
    figures: Figures = {
        "one_event_ms": 1000 * one,
        "listed_per_s": len(listed) / timed(partial(recommender.observe, listed)),
        "frames_per_s": [],
        "peak_rss_mb": [],
    }
    for million in range(1, 7):
        frames = [events(first + million * 10**6, 10**5) for first in range(0, 10**6, 10**5)]
        seconds = sum(timed(partial(recommender.observe, frame)) for frame in frames)
        figures["frames_per_s"].append(10**6 / seconds)
        figures["peak_rss_mb"].append(peak_rss_mb())
    return figures


def replay() -> Figures:
    """Frozen and live, for the model and its rule, with the reading of the whole log."""
    recommender, result = Recommender.load(os.environ["MODEL"]), {}
    seconds = timed(lambda: result.update(recommender.evaluate(os.environ["LOG"])))
    return {"log": Path(os.environ["LOG"]).name, "prefixes": result["prefixes"], "seconds": seconds}


def ratios(figures: Figures) -> Figures:
    first, *_, last = figures["observe"]["frames_per_s"]
    return {"the sixth million's speed over the first's": last / first}


if __name__ == "__main__":
    main({"observe": observe, "replay": replay}, ratios)
