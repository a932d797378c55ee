"""Whole jobs as users run them, with the latest commit and with release 0.1."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from generated import generated_sessions
from harness import Figures, main

from recbole_stchgat.storage.benchmarks import load_benchmark

ROOT, RELEASE = Path(__file__).resolve().parents[1], "f5c9566"
RECOMMEND = """
import json, statistics, timeit
from recbole_stchgat import Recommender
recommender, sessions = Recommender.load("model"), json.load(open("sessions.json"))
one = [timeit.timeit(lambda: recommender.recommend(s), number=1) for s in sessions[:1000]]
bulk = timeit.timeit(lambda: recommender.recommend_many(sessions), number=1)
print(json.dumps({"one_session_ms": 1000 * statistics.median(one), "bulk_seconds": bulk}))
"""


def python(*arguments: object) -> Figures:
    """Runs in the working folder, with the code that PYTHONPATH names."""
    started = perf_counter()
    with Path("printed").open("w") as out:
        child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=out)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return {"seconds": perf_counter() - started, "peak_rss_mb": usage.ru_maxrss / 1024}


def stchgat(*arguments: object) -> Figures:
    return python("-m", "recbole_stchgat", *arguments)


def printed() -> Figures:
    return json.loads(Path("printed").read_text().splitlines()[-1])


def first_run() -> Figures:
    """The first time, numba compiles."""
    return {"compiling_seconds": stchgat("train")["seconds"]} | stchgat("train", "--data_path=new")


def default_run() -> Figures:
    figures = stchgat("train", "--dataset", "diginetica", "--seed=2022", "--output", "model")
    result = json.loads(Path("model/result.json").read_text())
    return (
        figures
        | {"epoch_seconds": np.mean(result["seconds"]["epochs"])}
        | {key: result[key] for key in ("test", "test_network")}
    )


def short_fit() -> Figures:
    """Two epochs pass 53.1 / 18.05, the best of GRU4Rec's official code."""
    folder = Path(os.environ["PYTHONPATH"]) / "benchmarks"
    python(folder / "speed.py", "--child", "short_fit")
    return printed()


def recommend() -> Figures:
    split = load_benchmark("diginetica", Path("dataset/diginetica"))
    sessions = [[split.tokens[i] for i in clicks[:-1]] for clicks in split.test.clicks.tolist()]
    Path("sessions.json").write_text(json.dumps(sessions))
    rows = [(number, item) for number, items in enumerate(sessions) for item in items]
    pd.DataFrame(rows, columns=["session", "item"]).to_csv("sessions.csv", index=False)
    python("-c", RECOMMEND)
    figures = printed() | {"sessions": len(sessions)}
    one = stchgat("recommend", "model", "--items", rows[0][1])
    log = stchgat("recommend", "model", "--sessions", "sessions.csv", "--output", "out.parquet")
    return figures | {"command_seconds": one["seconds"], "log_command_seconds": log["seconds"]}


def prepare() -> Figures:
    """33 million generated clicks, in the layout of the original Yoochoose file."""
    sessions = generated_sessions(26_200_000, 52_000)
    owners = sessions.clicks.owners
    steps = np.arange(len(owners)) - sessions.offsets[owners]
    times = (1_396_300_000_000 + owners * 2300 + steps * 61_007).astype("datetime64[ms]")
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    with (log := Path("yoochoose-clicks.dat")).open("wb") as file:
        for rows in np.array_split(np.arange(len(owners)), 30):
            texts = pc.replace_substring(
                pa.array(times[rows], pa.timestamp("ms", "UTC")).cast(pa.string()), " ", "T"
            )
            columns = [owners[rows], texts, 214_500_000 + sessions.items[rows], rows % 12]
            pyarrow.csv.write_csv(pa.table(columns, list("abcd")), file, options)
    return stchgat("prepare", log, "--name", "big", "--protocol", "leak-free")


JOBS: dict[str, Callable[[], Figures]] = {
    "first run": first_run,
    "default run": default_run,
    "short fit": short_fit,
    "recommend": recommend,
    "compare": partial(
        stchgat, "compare", "-d", "ml-100k", "--models", "STCHGAT,STAN", "--output", "compared"
    ),
    "tune": partial(
        stchgat, "tune", "-d", "ml-100k", "-m", "STAN", "--max_evals", 3, "--output", "tuned"
    ),
    "prepare": prepare,
}


def side(revision: str | None) -> Figures:
    """Each side has a fresh copy of its code, and so nothing compiled."""
    (code := Path(revision or "now", "code").resolve()).mkdir(parents=True)
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", revision or "HEAD"])
    subprocess.run(["tar", "-x", "-C", code], input=archive, check=True)
    os.chdir(code.parent)
    os.environ["PYTHONPATH"] = str(code)
    figures = {}
    for name, job in JOBS.items():
        figures[name] = job()
        print("Measured:", name, figures[name], file=sys.stderr, flush=True)
    return figures


def ratios(figures: Figures) -> Figures:
    now, before = figures["now"], figures["release"]
    return {
        f"{job}, {name}: release over now": before[job][name] / value
        for job in JOBS
        for name, value in now[job].items()
        if name.endswith(("seconds", "_ms", "_mb"))
    }


if __name__ == "__main__":
    main({"now": partial(side, None), "release": partial(side, RELEASE)}, ratios)
