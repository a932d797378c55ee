"""How time and memory grow with the data, on generated logs."""

from dataclasses import replace
from functools import partial

import numpy as np
from generated import as_split, generated_sessions
from harness import Figures, main, timed
from steps import time_epoch, training_set, untrained

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.evaluation.evaluator import Evaluator
from recbole_stchgat.models.memory import peak_rss_mb
from recbole_stchgat.ranking.index import ClickIndex
from recbole_stchgat.ranking.pipeline import Pipeline
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.training.selection import RankerFit

SMALL, LARGE, ITEMS = 720_000, 5_900_000, 43_000


def measure(sessions: Sessions) -> Figures:
    split = as_split(sessions)
    dataset = training_set(split, topic_sessions=2000)
    figures = time_epoch(dataset, steps=100)

    rows = dataset.later(split.test, len(dataset.history))
    model, index = untrained(dataset), ClickIndex.of(split.train)
    ranker = RankerFit(model, dataset).after(split.train, index.snapshot, split.test.between(0, 20))
    pipeline = Pipeline(Scorer(model, rows), index, ranker)
    evaluator = Evaluator(pipeline.scorer, rows, index.snapshot)
    seconds = timed(lambda: evaluator.ranks({"final": pipeline.best}, ""))
    return figures | {"evaluated_per_s": len(rows) / seconds, "peak_rss_mb": peak_rss_mb()}


def sized(prefixes: int, items: int) -> Figures:
    return measure(generated_sessions(prefixes, items))


def one_long_session() -> Figures:
    sessions = generated_sessions(SMALL, ITEMS)
    offsets = np.append(0, sessions.offsets[sessions.offsets >= 100_000])
    return measure(replace(sessions, clicks=replace(sessions.clicks, offsets=offsets)))


def one_item_everywhere() -> Figures:
    sessions = generated_sessions(SMALL, ITEMS)
    sessions.items[sessions.offsets[:-1]] = 0
    return measure(sessions)


MEASUREMENTS = {
    "base": partial(sized, SMALL, ITEMS),
    "many_prefixes": partial(sized, LARGE, ITEMS),
    "many_items": partial(sized, 2_000_000, 1_000_000),
    "one_long_session": one_long_session,
    "one_item_everywhere": one_item_everywhere,
}


def ratios(figures: Figures) -> Figures:
    base = figures["base"]["step_ms"]
    return {
        f"{name}: step over base": figures[name]["step_ms"] / base
        for name in list(MEASUREMENTS)[1:]
    }


if __name__ == "__main__":
    main(MEASUREMENTS, ratios)
