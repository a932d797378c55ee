"""Training speed beside stock RecBole, with the same data, threads, sizes and allocator."""

import ctypes
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import recbole.data
import recbole.trainer
import torch
from harness import Figures, main, median_seconds, timed
from recbole.data.dataloader import FullSortEvalDataLoader
from steps import fit_and_test, network_figures, time_epoch, training_set, untrained

from recbole_stchgat import Config
from recbole_stchgat.data.categories import TopicSettings
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models.registry import find_model
from recbole_stchgat.storage.benchmarks import load_benchmark
from recbole_stchgat.training.batches import Batches
from recbole_stchgat.training.step import TrainingStep

STOCK_STEPS = 5
NETWORKS = ("SHARE", "HIDE", "GCEGNN", "COTREC", "TMIGNN", "STAM", "HCCF")


def epoch(data: str, model: str, steps: int | None, **settings: Any) -> Figures:
    return time_epoch(training_set(data, model, **settings), steps)


def stamp_reusing_memory() -> Figures:
    """STAMP's scores are too large for glibc to reuse, unless it is told never to map memory."""
    ctypes.CDLL(None).mallopt(-4, 0)  # M_MMAP_MAX
    return epoch("diginetica", "STAMP", STOCK_STEPS)


def matrix_products() -> Figures:
    """The time that a step spends in dense matrix products."""
    dataset = training_set("diginetica")
    take_step, batches = (
        TrainingStep(dataset.config, untrained(dataset), ProcessGroup()),
        Batches(dataset, ProcessGroup(), whole_sessions=True).epoch(0),
    )
    for _ in range(20):
        take_step(next(batches))
    with torch.profiler.profile() as profile:
        for _ in range(steps := 30):
            take_step(next(batches))
    products = [
        e for e in profile.key_averages() if e.key in ("aten::mm", "aten::addmm", "aten::mv")
    ]
    return {"step_ms": sum(event.self_cpu_time_total for event in products) / steps / 1000}


def topics() -> Figures:
    dataset = training_set("diginetica")
    keys = ("category_count", "category_top_items", "topic_sessions")
    return {
        "seconds": timed(
            lambda: dataset.categories(TopicSettings(*map(dataset.config.__getitem__, keys)))
        )
    }


def data_set() -> Figures:
    """From files to rows that are ready for a loader. Both sides start from one atomic file."""
    split = load_benchmark("diginetica", Path("dataset/diginetica"))
    clicks = split.train.followed_by(split.test).clicks
    columns = {"user_id:token": clicks.owners, "item_id:token": clicks.values}
    Path("dataset/atomic").mkdir(parents=True)
    table = pd.DataFrame(columns | {"timestamp:float": np.arange(len(clicks.values))})
    table.to_csv("dataset/atomic/atomic.inter", sep="\t", index=False)

    def ours(name: str) -> None:
        dataset = training_set(name)
        assert len(dataset.prefixes) and len(dataset.history.postings)

    sys.argv[1:] = []  # RecBole's Config reads the command line
    settings = {
        "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
        "MAX_ITEM_LIST_LENGTH": 20,
    }
    config = Config(
        find_model("STAMP").model_class,
        "atomic",
        config_dict=settings | {"train_neg_sample_args": None},
    )
    return {
        "recbole_s": timed(lambda: recbole.data.create_dataset(config).build()),
        "ours_s": median_seconds(partial(ours, "atomic"), 3),
        "ours_from_benchmark_files_s": median_seconds(partial(ours, "diginetica"), 3),
    }


def evaluation() -> Figures:
    """One model and the same rows, through RecBole's evaluation loop and through ours."""
    dataset = training_set("diginetica", use_categories=False)
    test = load_benchmark("diginetica", Path("dataset/diginetica")).test
    rows, model, results = (
        dataset.later(test.between(0, len(test) // 3), len(dataset.history)),
        untrained(dataset),
        [],
    )
    trainer = recbole.trainer.Trainer(rows.config, model)
    loader = FullSortEvalDataLoader(rows.config, rows, None)

    def ours() -> None:
        results.append(network_figures(model, rows))

    ours()
    figures = {
        "prefixes": len(rows),
        "ours_s": timed(ours),
        "recbole_s": timed(lambda: results.append(trainer.evaluate(loader, load_best_model=False))),
    }
    difference = max(abs(results[-1][name] - value) for name, value in results[0].items())
    return figures | {"hit@20": results[0]["hit@20"], "largest_difference": float(difference)}


def command_line() -> Figures:
    def command(*arguments: str) -> float:
        line = [sys.executable, "-m", "recbole_stchgat", *arguments]
        return median_seconds(lambda: subprocess.run(line, capture_output=True), 3)

    return {"help_s": command("--help"), "refusal_s": command("train", "--epoch=1")}


MEASUREMENTS = {
    "ours": partial(epoch, "diginetica", "STCHGAT", 200),
    "STAMP": partial(epoch, "diginetica", "STAMP", STOCK_STEPS),
    "SRGNN": partial(epoch, "diginetica", "SRGNN", STOCK_STEPS),
    "GRU4Rec": partial(epoch, "diginetica", "GRU4Rec", STOCK_STEPS),
    "ours_full_softmax": partial(
        epoch,
        "diginetica",
        "STCHGAT",
        STOCK_STEPS,
        negatives=None,
        use_adaptive_weight=False,
        enable_amp=False,
    ),
    "STAMP_recipe": partial(epoch, "diginetica", "STAMP", 100, recipe=True),
    **{
        f"{name}_recipe": partial(epoch, "diginetica", name, STOCK_STEPS, recipe=True)
        for name in NETWORKS
    },
    "STAMP_reusing_memory": stamp_reusing_memory,
    "matrix_products": matrix_products,
    "ours_yoochoose": partial(epoch, "yoochoose1_64", "STCHGAT", 100),
    "STAMP_yoochoose": partial(epoch, "yoochoose1_64", "STAMP", STOCK_STEPS),
    "topics": topics,
    "data_set": data_set,
    "evaluation": evaluation,
    "command_line": command_line,
    "short_fit": partial(fit_and_test, epochs=2),
}


def ratios(figures: Figures) -> Figures:
    def faster(ours: str, peer: str) -> float:
        return figures[peer]["epoch_s"] / figures[ours]["epoch_s"]

    return {
        **{f"epoch, times {peer}": faster("ours", peer) for peer in ("STAMP", "SRGNN", "GRU4Rec")},
        "epoch, times STAMP reusing its memory": faster("ours", "STAMP_reusing_memory"),
        "epoch, times STAMP with our recipe": faster("ours", "STAMP_recipe"),
        "epoch with the full softmax in float32, times STAMP": faster("ours_full_softmax", "STAMP"),
        **{
            f"{name} with our recipe, times SRGNN": faster(f"{name}_recipe", "SRGNN")
            for name in NETWORKS
        },
        "Yoochoose epoch, times STAMP": faster("ours_yoochoose", "STAMP_yoochoose"),
        "step over its matrix products": figures["ours"]["step_ms"]
        / figures["matrix_products"]["step_ms"],
        **{
            f"{name}, times RecBole": figures[name]["recbole_s"] / figures[name]["ours_s"]
            for name in ("data_set", "evaluation")
        },
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)  # RecBole's own data set, on pandas 2
    main(MEASUREMENTS, ratios)
