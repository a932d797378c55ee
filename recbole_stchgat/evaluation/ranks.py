"""Where each prefix's target was ranked: the raw material of every figure, kept with a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.data.tags import EVENT_TYPES, is_of_type

Metrics = dict[str, float]
# What ranked: the network alone, the whole model, or the rule baseline.
NETWORK, FINAL, RULE = "network", "final", "rule"


def live(method: str) -> str:
    """The name of a method's ranks in a live replay. Its plain name is for the frozen ones."""
    return f"{method}_live"


@dataclass(frozen=True)
class Ranks:
    ranks: dict[str, Ints]  # per method: from 1, and one more than the longest list for a miss
    coverage: dict[str, float]  # per method, the share of known items that were in some list
    metric_by_rank: dict[str, Floats]  # per metric, its value for a prefix at each rank
    diversity: dict[str, Metrics] = field(default_factory=dict)  # per method, of its lists

    def per_prefix(self, method: str, metric: str) -> Floats:
        return self.metric_by_rank[metric][self.ranks[method]]

    def means(self, method: str, digits: int = 6) -> Metrics:
        means = {name: float(self.per_prefix(method, name).mean()) for name in self.metric_by_rank}
        figures = means | self.diversity.get(method, {})
        return {name: round(value, digits) for name, value in figures.items()}

    def both_ways(self, method: str, metric: str) -> Floats:
        """Per prefix, the mean of the frozen value and, if there is one, the live value."""
        names = self.ranks.keys() & {method, live(method)}
        return np.mean([self.per_prefix(name, metric) for name in names], 0)

    def figures(self, part: str, digits: int) -> dict[str, Metrics | None]:
        """Under the keys of result.json: `test`, `test_live`, `test_network` and so on."""
        return {
            f"{part}_{name}".replace(f"_{FINAL}", ""): (
                self.means(name, digits) if name in self.ranks else None
            )
            for method in (FINAL, NETWORK, RULE)
            for name in (method, live(method))
        }

    def by_event(self, events: Ints, digits: int) -> dict[str, dict[str, Any]] | None:
        """The final figures for each type of target, given each prefix's."""
        groups = {kind: is_of_type(events, [kind]) for kind in EVENT_TYPES}
        groups["other"] = ~np.any(list(groups.values()), 0)
        if groups["other"].all():
            return None

        def figures(rows: Mask) -> dict[str, Any]:
            part = replace(
                self, ranks={name: ranks[rows] for name, ranks in self.ranks.items()}, diversity={}
            )
            both = part.figures("", digits)
            return {"prefixes": int(rows.sum()), "frozen": both[""], "live": both["_live"]}

        return {kind: figures(rows) for kind, rows in groups.items() if rows.any()}

    def renamed(self, methods: Mapping[str, str]) -> "Ranks":
        """Only the methods that are the values of `methods`, under its keys."""
        names = {**methods, **{live(new): live(old) for new, old in methods.items()}}
        names = {new: old for new, old in names.items() if old in self.ranks}
        ranks = {new: self.ranks[old] for new, old in names.items()}
        coverage = {new: self.coverage[old] for new, old in names.items()}
        diversity = {new: self.diversity.get(old, {}) for new, old in names.items()}
        return Ranks(ranks, coverage, self.metric_by_rank, diversity)


NO_FIGURES = Ranks({}, {}, {})
