"""What click times and `observe` are worth: a log's last days, replayed in time order.

These figures use test sessions as they finish, so they cannot be compared with benchmark results.
"""

import json
import sys
import tempfile
from argparse import ArgumentParser
from contextlib import chdir, redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import RESULTS
from recbole_stchgat.evaluation.frozen import evaluate

from recbole_stchgat import Recommender, run
from recbole_stchgat.cli.main import main as stchgat
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.storage.prepared import read_split


def replay(test: Sessions, observe_every: float | None) -> dict[str, dict[str, float]]:
    """Scores sessions in windows of their start, having observed those that ended before."""
    recommender, observed, results, weights = Recommender.load("model"), 0, [], []
    starts = np.nan_to_num(test.starts)
    windows = starts // observe_every * observe_every if observe_every else np.zeros(len(test))
    for window in np.unique(windows):
        if observe_every and (ended := int(np.searchsorted(test.ends, window))) > observed:
            recommender.observe_sessions(test.between(observed, ended))
            observed = ended
        known = recommender.scorer.dataset
        rows = known.later(test.select(np.flatnonzero(windows == window)), len(known.history))
        results.append(evaluate(recommender.scorer, rows.prefixes, ProcessGroup(), ""))
        weights.append(len(rows))
    return {
        kind: {
            name: round(np.average([getattr(r, kind)[name] for r in results], weights=weights), 4)
            for name in ("hit@20", "mrr@20")
        }
        for kind in ("network", "final")
    }


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("log", type=lambda path: Path(path).resolve())
    parser.add_argument("--test-days", default="2")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), redirect_stdout(sys.stderr):
        stchgat(["prepare", str(options.log), "--name=log", "--test-days", options.test_days])
        run("log", output="model")
        test = read_split(Path("dataset/log")).test
        figures = {
            "log": options.log.name,
            "test_prefixes": test.prefix_count,
            "frozen": replay(test, None),
            "frozen, without times": replay(replace(test, times=test.times * np.nan), None),
            "observed every hour": replay(test, 3600),
        }
    print(text := json.dumps(figures, indent=2))
    (RESULTS / "replay.json").write_text(text + "\n")
