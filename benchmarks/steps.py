"""Timing training through the product's own trainer parts, for any model."""

from itertools import islice
from time import perf_counter, process_time
from typing import Any

import torch
from harness import Figures

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.split import Split
from recbole_stchgat.evaluation.evaluator import Evaluator, network_alone
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.evaluation.ranks import NETWORK
from recbole_stchgat.models.build import build_model
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.memory import keep_freed_memory, peak_rss_mb
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.storage.datasets import load_split
from recbole_stchgat.training.batches import Batches
from recbole_stchgat.training.spec import training_settings
from recbole_stchgat.training.step import TrainingStep
from recbole_stchgat.training.trainer import Trainer


def training_set(data: str | Split, model: str = "STCHGAT", **overrides: Any) -> SessionDataset:
    keep_freed_memory()
    settings = training_settings(model, None, (), overrides)
    split = load_split(data, settings.data) if isinstance(data, str) else data
    tokens = split.vocabulary(split.train)
    config = RunConfig(settings, "benchmark")
    return SessionDataset(config, split.train, tokens, History(split.train, len(tokens)))


def untrained(dataset: SessionDataset) -> Any:
    return build_model(dataset.config, dataset)


def time_epoch(dataset: SessionDataset, steps: int | None, warm_up: int = 2) -> Figures:
    """An epoch's time, from `steps` of its steps or, given None, from all."""
    model = untrained(dataset)
    batches = Batches(dataset, ProcessGroup(), model.shares_clicks)
    take_step = TrainingStep(dataset.config, model, ProcessGroup())
    for batch in islice(batches.epoch(0), warm_up):
        take_step(batch)
    started = perf_counter()
    losses = [take_step(batch) for batch in islice(batches.epoch(1), steps)]
    losses[-1].item()  # waits for a GPU
    step = (perf_counter() - started) / len(losses)
    return {
        "step_ms": 1000 * step,
        "epoch_s": step * len(batches),
        "timed_steps": len(losses),
        "peak_rss_mb": peak_rss_mb(),
    }


def network_figures(model: Any, rows: SessionDataset) -> Figures:
    return Evaluator(Scorer(model, rows), rows).ranks({NETWORK: network_alone}, "").means(NETWORK)


def fit_and_test(**settings: Any) -> Figures:
    """Topics and one fit on all of Diginetica's training sessions, then a look at test."""
    dataset, started = training_set("diginetica", **settings), process_time()
    torch.manual_seed(dataset.config["seed"])
    model = untrained(dataset)
    trainer = Trainer(dataset.config, model, ProcessGroup(), None, "Epoch")
    trainer.learn(dataset, None, dataset.config["epochs"])
    seconds = process_time() - started
    test = load_split("diginetica", dataset.config.settings.data).test
    return {"seconds": seconds} | network_figures(model, dataset.later(test, len(dataset.history)))
