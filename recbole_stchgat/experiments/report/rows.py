"""A line of a report: one entry's runs, before or after re-ranking."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean

import numpy as np

from recbole_stchgat.data.ragged import Floats
from recbole_stchgat.experiments.entries import Entry
from recbole_stchgat.experiments.runs import Finished
from recbole_stchgat.settings.settings import Settings


@dataclass(frozen=True, eq=False)
class Row:
    entry: Entry
    family: int  # the entry's number, which its two rows share
    runs: list[Finished]
    reranked: bool
    has_times: bool

    @property
    def label(self) -> str:
        name = self.entry.label + self.entry.spec.model.caveat(self.has_times)
        return f"{name}, re-ranked" if self.reranked else name

    @property
    def settings(self) -> Settings:
        return self.entry.spec.settings

    @property
    def is_trained(self) -> bool:
        return self.parameters > 0

    @property
    def recipe(self) -> str:
        """How it was trained, in a word."""
        recipe = self.settings.recipe
        if not self.is_trained:
            return "untrained"
        parts = [recipe and recipe.cosine_scale, recipe and recipe.negatives]
        return "ours" if all(parts) else "partly ours" if any(parts) else "stock"

    @property
    def reranker(self) -> str:
        kept, tried = sum(run.result["reranked"] for run in self.runs), len(self.runs)
        if not self.reranked:
            return "no"
        return "yes" if kept == tried else f"kept in {kept} of {tried}"

    @property
    def epochs(self) -> str:
        """The epochs that validation chose, out of the most allowed."""
        chosen = sorted({run.result["best_epoch"] for run in self.runs})
        span = str(chosen[0]) if len(chosen) == 1 else f"{chosen[0]}–{chosen[-1]}"
        return f"{span} of {self.settings.training.epochs}" if self.is_trained else ""

    @property
    def parameters(self) -> int:
        return int(self.runs[0].result["parameters"])

    @property
    def coverage(self) -> float:
        return mean(run.ranks.coverage[self._stage] for run in self.runs)

    @property
    def memory_mb(self) -> float:
        return max(float(run.result["peak_rss_mb"]) for run in self.runs)

    @property
    def training_seconds(self) -> float:
        """A run's time apart from scoring: data, topics, both fits and any ranker."""
        refits = self.settings.protocol.refit and self.entry.spec.stage == "test"
        return mean(
            result["seconds"]["prepare"]
            + sum(epoch["seconds"] for epoch in result["curve"])
            + refits * sum(result["seconds"]["epochs"])
            + self.reranked * result["seconds"].get("rerank", 0)
            for result in (run.result for run in self.runs)
        )

    def per_prefix(self, metric: str) -> Floats:
        """[seeds, prefixes]."""
        return np.stack([run.ranks.per_prefix(self._stage, metric) for run in self.runs])

    def mean(self, metric: str) -> float:
        return float(self.per_prefix(metric).mean())

    def spread(self, metric: str) -> float | None:
        """The sample standard deviation over seeds."""
        return float(self.per_prefix(metric).mean(1).std(ddof=1)) if self.runs[1:] else None

    @property
    def _stage(self) -> int:
        return -1 if self.reranked else 0


def rows_of(entry: Entry, family: int, runs: list[Finished], has_times: bool) -> Iterator[Row]:
    if entry.shows_network:
        yield Row(entry, family, runs, reranked=False, has_times=has_times)
    if entry.spec.settings.ranking.rerank:
        yield Row(entry, family, runs, reranked=True, has_times=has_times)
