"""Timing training steps through the product's own trainer parts, for any model."""

from itertools import islice
from time import perf_counter
from typing import Any

from harness import Figures

from recbole_stchgat.config import RunConfig
from recbole_stchgat.data.corpus import Corpus
from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.named import load_corpus
from recbole_stchgat.hardware import keep_freed_memory, peak_rss_mb
from recbole_stchgat.serving.build import build_model
from recbole_stchgat.training.batches import Batches
from recbole_stchgat.training.settings import gather_settings
from recbole_stchgat.training.stepper import Stepper
from recbole_stchgat.training.team import Team


def training_set(data: str | Corpus, model: str = "STCHGAT", **overrides: Any) -> SessionDataset:
    keep_freed_memory()
    settings = gather_settings(model, overrides=overrides)
    corpus = load_corpus(data, settings) if isinstance(data, str) else data
    tokens = corpus.vocabulary(corpus.train)
    config = RunConfig(model, "benchmark", settings)
    return SessionDataset(config, corpus.train, tokens, History(corpus.train, len(tokens)))


def untrained(dataset: SessionDataset) -> Any:
    return build_model(dataset.config, dataset)


def time_epoch(dataset: SessionDataset, steps: int | None, warm_up: int = 2) -> Figures:
    """An epoch's time, from `steps` of its steps or, given None, from all."""
    model, batches = untrained(dataset), Batches(dataset, Team())
    stepper = Stepper(dataset.config, model, Team())
    for batch in islice(batches.epoch(0), warm_up):
        stepper(batch)
    started = perf_counter()
    losses = [stepper(batch) for batch in islice(batches.epoch(1), steps)]
    losses[-1].item()  # waits for a GPU
    step = (perf_counter() - started) / len(losses)
    return {
        "step_ms": 1000 * step,
        "epoch_s": step * len(batches),
        "timed_steps": len(losses),
        "peak_rss_mb": peak_rss_mb(),
    }
