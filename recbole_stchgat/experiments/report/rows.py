"""A line of a report: what one entry's runs scored by one method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean

import numpy as np

from recbole_stchgat.data.ragged import Floats
from recbole_stchgat.evaluation.ranks import FINAL, NETWORK, RULE, live
from recbole_stchgat.experiments.entries import Entry
from recbole_stchgat.experiments.runs import Finished
from recbole_stchgat.settings.settings import Settings


@dataclass(frozen=True, eq=False)
class Row:
    entry: Entry
    family: int  # the entry's number, which its two rows share
    runs: list[Finished]
    method: str  # NETWORK, FINAL or RULE
    has_times: bool
    is_live: bool = False

    @property
    def reranked(self) -> bool:
        return self.method == FINAL

    @property
    def is_rule(self) -> bool:
        return self.method == RULE

    @property
    def label(self) -> str:
        if self.is_rule:
            return "Best rule: " + " or ".join(sorted({run.result["rule"] for run in self.runs}))
        more = " with more than ids" * bool(self.runs[0].result["inputs"])
        return self.network_label + f", re-ranked{more}" * self.reranked

    @property
    def network_label(self) -> str:
        return self.entry.label + self.entry.spec.model.caveat(self.has_times)

    @property
    def general_label(self) -> str:
        """For a table over data sets, on which different rules may be best."""
        return "Best rule" if self.is_rule else self.label

    @property
    def epoch_seconds(self) -> float:
        return mean(mean(run.result["seconds"]["epochs"]) for run in self.runs)

    @property
    def diversity(self) -> dict[str, float]:
        each = [run.ranks.diversity.get(self._ranks_name, {}) for run in self.runs]
        return {metric: mean(own[metric] for own in each) for metric in each[0]}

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
        return 0 if self.is_rule else int(self.runs[0].result["parameters"])

    @property
    def coverage(self) -> float:
        return mean(run.ranks.coverage[self._ranks_name] for run in self.runs)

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
        return np.stack([run.ranks.per_prefix(self._ranks_name, metric) for run in self.runs])

    def mean(self, metric: str) -> float:
        return float(self.per_prefix(metric).mean())

    def spread(self, metric: str) -> float | None:
        """The sample standard deviation over seeds."""
        return float(self.per_prefix(metric).mean(1).std(ddof=1)) if self.runs[1:] else None

    @property
    def _ranks_name(self) -> str:
        return live(self.method) if self.is_live else self.method


def rows_of(finished: Sequence[tuple[Entry, list[Finished]]], has_times: bool) -> Iterator[Row]:
    """The frozen rows: each model before and after re-ranking, and then the best rule."""
    for family, (entry, runs) in enumerate(finished):
        if entry.shows_network:
            yield Row(entry, family, runs, NETWORK, has_times)
        if entry.spec.settings.ranking.rerank:
            yield Row(entry, family, runs, FINAL, has_times)
    entry, runs = finished[0]
    if RULE in runs[0].ranks.ranks:  # it draws no random numbers, so one run speaks for all
        yield Row(entry, len(finished), runs[:1], RULE, has_times)
