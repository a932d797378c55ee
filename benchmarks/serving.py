"""Speed of `prepare` on a generated log, and of `recommend` with a Diginetica model."""

import resource
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import torch
from generated import generated_sessions
from harness import Figures, main, timed

from recbole_stchgat import Recommender, run
from recbole_stchgat.storage.benchmarks import load_benchmark


def stchgat(*arguments: str) -> float:
    command = [sys.executable, "-m", "recbole_stchgat", *arguments]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))


def generate_log() -> Figures:
    """33 million clicks in the layout of the original Yoochoose file."""
    sessions = generated_sessions(26_200_000, 52_000)
    owners = sessions.clicks.owners
    milliseconds = (
        1_396_300_000_000
        + owners * 2300
        + (np.arange(len(owners)) - sessions.offsets[owners]) * 61_007
    )
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    with Path("clicks.dat").open("wb") as file:
        for rows in np.array_split(np.arange(len(owners)), 30):
            times = np.datetime_as_string(
                milliseconds[rows].astype("datetime64[ms]"), timezone="UTC"
            )
            columns = [owners[rows], times, 214_500_000 + sessions.items[rows], rows % 12]
            pyarrow.csv.write_csv(pa.table(columns, list("abcd")), file, options)
    return {"rows": len(owners), "megabytes": Path("clicks.dat").stat().st_size / 1e6}


def prepare() -> Figures:
    seconds = stchgat("prepare", "clicks.dat", "--name", "big")
    return {
        "seconds": seconds,
        "peak_rss_mb": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024,
    }


def train() -> Figures:
    """One epoch: how well the model has learned does not change the time to use it."""
    result = run("diginetica", config_dict={"epochs": 1}, output="model", stage="valid")
    assert result["reranked"]
    return {"items": result["items"]}


def test_prefixes() -> list[list[str]]:
    split = load_benchmark("diginetica", Path("dataset/diginetica"))
    return [[split.tokens[item] for item in clicks[:-1]] for clicks in split.test.clicks.tolist()]


def recommend(rerank: bool) -> Figures:
    sessions, loaded = test_prefixes(), []
    load = timed(lambda: loaded.append(Recommender.load("model", rerank=rerank)))
    (recommender,) = loaded
    first = timed(lambda: recommender.recommend(sessions[0]))
    table = torch.randn(len(recommender.vocabulary.tokens), 128)
    query = torch.randn(1, 128)
    bare = statistics.median(timed(lambda: (query @ table.T).topk(20)) for _ in range(1000))
    one = statistics.median(timed(partial(recommender.recommend, s)) for s in sessions[:1000])
    return {
        "load_s": load,
        "first_call_s": first,
        "one_session_ms": 1000 * one,
        "bare_product_and_top_k_ms": 1000 * bare,
        "bulk_per_s": len(sessions) / timed(lambda: recommender.recommend_many(sessions)),
    }


def command_line() -> Figures:
    """Whole commands, re-ranked, with start-up and writing."""
    rows = [(number, item) for number, items in enumerate(test_prefixes() * 3) for item in items]
    pd.DataFrame(rows, columns=["session", "item"]).to_csv("sessions.csv", index=False)
    bulk = partial(stchgat, "recommend", "model", "--sessions", "sessions.csv", "--output")
    return {
        "one_session_s": stchgat("recommend", "model", "--items", rows[0][1]),
        **{f"{kind}_per_s": (rows[-1][0] + 1) / bulk(f"out.{kind}") for kind in ("csv", "parquet")},
    }


MEASUREMENTS = {
    "generate_log": generate_log,
    "prepare": prepare,
    "train": train,
    "network": partial(recommend, rerank=False),
    "reranked": partial(recommend, rerank=True),
    "command_line": command_line,
}


def ratios(figures: Figures) -> Figures:
    network = figures["network"]
    return {
        "one session over the bare product": network["one_session_ms"]
        / network["bare_product_and_top_k_ms"]
    }


if __name__ == "__main__":
    main(MEASUREMENTS, ratios)
