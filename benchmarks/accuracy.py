"""The runs behind docs/accuracy.md, as a queue: stop it at any time, and start it again to go on.

Each finished run is added to results/accuracy.json. Remove an entry to have it run again.
"""

import json
import statistics
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness import RESULTS

from recbole_stchgat import run
from recbole_stchgat.files import write_json

FILE = RESULTS / "accuracy.json"
BENCHMARKS = ("diginetica", "yoochoose1_64")
KEPT = ("valid", "valid_network", "test", "test_network", "best_epoch", "peak_rss_mb")
VARIANTS = {
    "default": {},
    "seed 1": {"seed": 1},
    "no spatial branch": {"use_spatial": False},
    "no temporal branch": {"use_temporal": False},
    "no categories": {"use_categories": False},
    "no contrastive loss": {"use_contrastive": False},
    "no adaptive weight": {"use_adaptive_weight": False},
    "no eras": {"eras": 0},
}
RUNS: dict[str, dict[str, Any]] = {
    **{
        f"{dataset}/default/{seed}": {"dataset": dataset, "config_dict": {"seed": seed}}
        for dataset in BENCHMARKS
        for seed in (2020, 2021, 2022)
    },
    **{f"{dataset}/paper/2020": {"dataset": dataset, "preset": "paper"} for dataset in BENCHMARKS},
    # With the session-rec benchmark's settings for Yoochoose 1/64.
    "yoochoose1_64/VSKNN/2020": {
        "dataset": "yoochoose1_64",
        "model": "VSKNN",
        "config_dict": {
            "nearest_sessions": 1000,
            "click_weights": "logarithmic",
            "decay_power": 2,
            "rarity_weight": 2,
        },
    },
    "yoochoose1_64/STAN/2020": {
        "dataset": "yoochoose1_64",
        "model": "STAN",
        "config_dict": {"click_decay": 1, "neighbour_decay": 1},
    },
    **{
        f"diginetica/{model}/2020": {"dataset": "diginetica", "model": model}
        for model in ("VSKNN", "STAN")
    },
    **{
        f"yoochoose1_64/validation/{name}": {
            "dataset": "yoochoose1_64",
            "stage": "valid",
            "config_dict": {"rerank": False, "eval_step": 4} | settings,
        }
        for name, settings in VARIANTS.items()
    },
}


def stored() -> dict[str, Any]:
    return json.loads(FILE.read_text()) if FILE.exists() else {}


def record(name: str, result: dict[str, Any]) -> None:
    figures = {key: result[key] for key in KEPT}
    write_json(FILE, dict(sorted((stored() | {name: figures}).items())))


def summarise() -> None:
    groups = defaultdict(list)
    for name, result in stored().items():
        for figure in ("test_network", "test") if result["test"] else ("valid_network",):
            groups[name.rsplit("/", 1)[0] if result["test"] else name, figure].append(
                result[figure]
            )
    for (name, figure), results in groups.items():
        columns = ([100 * result[metric] for result in results] for metric in ("hit@20", "mrr@20"))
        cells = (
            f"{statistics.mean(values):.2f}"
            + (f" ± {statistics.stdev(values):.2f}" if values[1:] else "")
            for values in columns
        )
        print(f"{name:48} {figure:14} {' / '.join(cells)}  (runs: {len(results)})")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="only runs whose name holds this text")
    only = parser.parse_args().only
    for name, arguments in RUNS.items():
        if only in name and name not in stored():
            record(name, run(output=Path("runs/accuracy") / name, overwrite=True, **arguments))
    summarise()
