"""Five updates in a row beside one fit afresh, in accuracy and in time.

Give it the folder of logs in $STCHGAT_DATA. The period after the fifth is scored. With STAGE=valid
everything ends one period earlier, so that the log's last period is never seen.
"""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Figures, main, timed

from recbole_stchgat import Recommender, fit

UPDATES = 5
LOGS = {"yoochoose-week.tsv": 24, "globo-five-days.parquet": 12}  # the hours of a period


def periods(name: str) -> list[pd.DataFrame]:
    """Whole sessions by their ends: the first fit's, each update's, and those to score."""
    path = Path(os.environ["STCHGAT_DATA"], "logs", name)
    clicks = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, sep="\t")
    session, time = (next(c for c in clicks if word in c.lower()) for word in ("session", "time"))
    times = clicks[time].astype("int64")
    seconds = times / 1000 ** np.round(np.log10(times.median() / 1e9) / 3)
    ends = seconds.groupby(clicks[session]).transform("max")
    back = (ends.quantile(0.999) - ends).clip(lower=0) // (3600 * LOGS[name])
    back = (back - (os.environ.get("STAGE") == "valid")).clip(upper=UPDATES + 1)
    return [part for number, part in reversed(list(clicks.groupby(back))) if number >= 0]


def scored(recommender: Recommender, clicks: pd.DataFrame) -> Figures:
    result = recommender.evaluate(clicks)
    parts = {"frozen": "test", "live": "test_live", "network": "test_network"}
    return {name: [result[key]["hit@20"], result[key]["mrr@20"]] for name, key in parts.items()}


def measure(name: str) -> Figures:
    first, *later, last = periods(name)
    recommender, reports, fresh = fit(first, ids_only=True), [], []
    figures = {
        "clicks": list(map(len, [first, *later])),
        "never_updated": scored(recommender, last),
    }
    seconds = [timed(lambda p=part: reports.append(recommender.update(p))) for part in later]
    afresh = timed(lambda: fresh.append(fit(pd.concat([first, *later]), ids_only=True)))
    return figures | {
        "updated": scored(recommender, last),
        "afresh": scored(*fresh, last),
        "learned": [report.learned for report in reports],
        "update_seconds": seconds,
        "afresh_seconds": afresh,
    }


def ratios(figures: Figures) -> Figures:
    return {
        f"{name}: afresh over the mean update": own["afresh_seconds"]
        / np.mean(own["update_seconds"])
        for name, own in figures.items()
        if name in LOGS
    }


if __name__ == "__main__":
    main({name: partial(measure, name) for name in LOGS}, ratios)
