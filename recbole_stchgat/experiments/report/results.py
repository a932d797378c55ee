"""Everything that a report says, worked out once for all its formats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from recbole_stchgat.data.slices import slice_training
from recbole_stchgat.data.split import Split
from recbole_stchgat.data.tags import row_count, wanted_targets
from recbole_stchgat.evaluation.ranks import FINAL, live
from recbole_stchgat.experiments.entries import Entry
from recbole_stchgat.experiments.report import bootstrap
from recbole_stchgat.experiments.report.groups import groupings
from recbole_stchgat.experiments.report.rows import Row, rows_of
from recbole_stchgat.experiments.runs import Finished
from recbole_stchgat.settings.properties import read_properties


@dataclass(frozen=True)
class Published:
    model: str
    source: str
    figures: dict[str, float]


class Results:
    """The frozen figures, with the live ones under `live` if every run has them."""

    def __init__(
        self,
        split: Split,
        finished: Sequence[tuple[Entry, list[Finished]]],
        failures: Sequence[tuple[str, str]],
        is_ablation: bool = False,
        is_live: bool = False,
    ) -> None:
        self.split, self.failures = split, failures
        self.is_ablation, self.is_live = is_ablation, is_live
        rows = rows_of(finished, split.train.has_times)
        self.rows = [replace(row, is_live=is_live) for row in rows]
        self.models = [row for row in self.rows if not row.is_rule]
        spec = finished[0][0].spec
        self.dataset, self.stage, settings = spec.dataset, spec.stage, spec.settings
        self.k = max(settings.evaluation.topk)
        self.all_metrics = list(self.rows[0].runs[0].ranks.metric_by_rank)
        self.metrics = [name for name in self.all_metrics if name.endswith(f"@{self.k}")]
        self.main_metrics = self.metrics[:2]

        self.scored, learned = split.test, split.train
        if self.stage == "valid":
            slices = slice_training(
                split.train, settings.protocol.valid_share, 0, given=split.valid_sessions
            )
            self.scored, learned = slices.valid, slices.network
        is_target = self.scored.is_target
        is_target[is_target] = wanted_targets(self.scored, settings.evaluation.target_events)
        self.groupings = groupings(self.scored, learned, is_target)
        is_comparable = self.stage == "test" and self.k == 20 and not is_live
        self.published = _published(split) if is_comparable else []

        sessions = np.unique(self.scored.clicks.owners[is_target], return_inverse=True)[1]
        self.prefix_count, self.session_count = len(sessions), sessions.max() + 1
        sums = [
            np.stack(
                [bootstrap.session_sums(row.per_prefix(m), sessions) for m in self.all_metrics], 1
            )
            for row in self.rows
        ]
        sizes = bootstrap.session_sums(np.ones(len(sessions)), sessions)
        draws = bootstrap.resample(sums, sizes, [row.family for row in self.rows])
        self._draws = {
            (row, metric): values
            for row, part in zip(self.rows, draws, strict=True)
            for metric, values in zip(self.all_metrics, part, strict=True)
        }
        is_replayed = all(live(FINAL) in run.ranks.ranks for _, runs in finished for run in runs)
        self.live: Results | None = None
        if is_replayed and not is_live:
            self.live = Results(split, finished, [], is_ablation, is_live=True)

    @property
    def deployed(self) -> Row:
        """The first model, re-ranked if it has the ranker."""
        first = (row for row in self.rows if row.entry.label == self.rows[0].entry.label)
        return next((row for row in first if row.reranked), self.rows[0])

    def reference(self, row: Row) -> Row | None:
        """What a row is tested against. An ablation varies the network alone."""
        reference = self.rows[0] if self.is_ablation else self.deployed
        return None if row is reference else reference

    def interval(self, row: Row, metric: str) -> tuple[float, float]:
        return bootstrap.interval(self._draws[row, metric])

    def contrast(self, row: Row, metric: str) -> tuple[float, float] | None:
        """The row's gain over its reference, and the p-value."""
        if (reference := self.reference(row)) is None:
            return None
        differences = self._draws[row, metric] - self._draws[reference, metric]
        return row.mean(metric) - reference.mean(metric), bootstrap.p_value(differences)


def _published(split: Split) -> list[Published]:
    """A benchmark is known by its counts: a user's own data set may bear any name."""
    counts = [row_count(split.train), row_count(split.test)]
    return [
        Published(model, source, {"hit@20": hit / 100, "mrr@20": mrr / 100})
        for benchmark in read_properties("published").values()
        if benchmark["prefixes"] == counts
        for model, hit, mrr, source in benchmark["figures"]
    ]
