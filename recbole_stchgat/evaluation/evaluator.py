"""Ranking every target of some sessions, frozen and live, by several methods in one pass.

*Frozen* sees nothing newer than the model. *Live* also sees the events from before each request,
as a server that receives them would. docs/method.md has the rules.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from tqdm import tqdm

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import EVENT, tag_column, wanted_targets
from recbole_stchgat.errors import UserError
from recbole_stchgat.evaluation.diversity import diversity
from recbole_stchgat.evaluation.metrics import RankEvaluator
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.evaluation.ranks import Ranks, live
from recbole_stchgat.ranking.index import Snapshot
from recbole_stchgat.ranking.query import Best, Filters, NetworkPass, Query
from recbole_stchgat.ranking.replay import FrozenReplay, LiveReplay
from recbole_stchgat.ranking.scorer import Scorer

# Gives a query's best k items that pass the filters.
Method = Callable[[Query, int, Filters], Best]


network_alone: Method = Query.best_alone


@dataclass(frozen=True)
class Evaluator:
    """Scores the prefixes of `rows`. Methods that read an index see `snapshot`.

    `events` are the sessions of `rows` with their tags, followed by any sessions of one click,
    which have no target but are seen by the others in a live replay.
    """

    scorer: Scorer
    rows: SessionDataset
    snapshot: Snapshot | None = None
    events: Sessions | None = None
    is_live: bool = False  # whether to replay live too
    filters: Filters = field(default_factory=Filters)
    group: ProcessGroup = field(default_factory=ProcessGroup)
    target_counts: Ints | None = None  # each item's in training, for the metrics of lists

    @cached_property
    def wanted(self) -> Ints:
        """The prefixes whose target is of a type that is to be predicted."""
        if self.events is None:
            return np.flatnonzero(wanted_targets(self.rows.sessions))
        types = self.scorer.settings.evaluation.target_events
        if not (is_wanted := wanted_targets(self.events, types)).any():
            raise UserError(
                "No target to score is of the `target_events`. Check the log's event types, or "
                "use a longer log."
            )
        return np.flatnonzero(is_wanted)

    @property
    def unknown_targets(self) -> int:
        return int((self.rows.prefixes.targets[self.wanted] == 0).sum())

    @property
    def target_events(self) -> Ints:
        """The event type of each wanted target."""
        sessions = self.events or self.rows.sessions
        return tag_column(sessions, EVENT)[sessions.is_target][self.wanted]

    def ranks(self, methods: Mapping[str, Method], label: str, most: int | None = None) -> Ranks:
        """Each prefix is scored by one process. `most` scores only so many, evenly spread."""
        scorer, sessions, group = self.scorer, self.rows.sessions, self.group
        evaluation = scorer.settings.evaluation
        depth, known = max(evaluation.topk), self.rows.item_num
        stops = np.flatnonzero(sessions.is_target)
        starts, replays = sessions.offsets[sessions.clicks.owners[stops]], self._replays()
        chosen = self.wanted[:: -(-len(self.wanted) // (most or len(self.wanted)))]
        names = [name for method in methods for name in (method, live(method))[: len(replays)]]
        # Made beforehand: small arrays that outlive a batch would split the gaps that it left.
        ranks = np.zeros((len(methods), len(replays), len(chosen)), np.int64)
        listed = np.zeros((len(methods), len(replays), known + 1), bool)
        kept = depth if self.target_counts is not None and evaluation.list_metrics else 0
        lists = np.zeros((*ranks.shape, kept), np.int64)

        is_shown = scorer.settings.hardware.show_progress and group.is_main
        spans = scorer.spans(len(chosen), len(self.snapshot.attributes) if self.snapshot else 0)[
            group.rank :: group.size
        ]
        for span in tqdm(spans, label, leave=False, disable=not is_shown or None):
            rows = chosen[span]
            network = NetworkPass(scorer, scorer.batch(self.rows.prefixes, rows))
            query = Query(sessions, starts[rows], stops[rows], network)
            queries = [replace(query, requests=r.requests(rows) if r else None) for r in replays]
            for number, method in enumerate(methods.values()):
                for mode, best in enumerate(self._lists(method, queries, depth + 1)):
                    ranks[number, mode, span] = best.ranks(sessions.items[stops[rows]], depth + 1)
                    is_listed = best.scores[:, :depth] > -np.inf
                    listed[number, mode, best.items[:, :depth][is_listed].clip(max=known)] = True
                    items = (best.items[:, :depth] * is_listed)[:, :kept]
                    lists[number, mode, span, : items.shape[1]] = items
        table: Ints = np.sum(group.gather(ranks), 0).reshape(len(names), -1)
        coverage = np.any(group.gather(listed), 0)[..., 1:known].mean(-1).ravel().tolist()
        return Ranks(
            dict(zip(names, table, strict=True)),
            dict(zip(names, coverage, strict=True)),
            RankEvaluator(self.rows.config).metric_by_rank(table),
            self._diversity(names, lists),
        )

    def _diversity(self, names: list[str], lists: Ints) -> dict[str, dict[str, float]]:
        if self.target_counts is None or not lists.size:
            return {}
        lists = np.sum(self.group.gather(lists), 0).reshape(len(names), *lists.shape[2:])
        settings = self.scorer.settings.evaluation
        return {
            n: diversity(own, self.target_counts, settings)
            for n, own in zip(names, lists, strict=True)
        }

    def _replays(self) -> list[FrozenReplay | None]:
        kinds = [FrozenReplay, LiveReplay][: 1 + self.is_live]
        sessions = self.events or self.rows.sessions
        return [kind(sessions, self.snapshot) if self.snapshot else None for kind in kinds]

    def _lists(self, method: Method, queries: list[Query], k: int) -> list[Best]:
        if method is network_alone and not queries[-1].follows_events:
            return [method(queries[0], k, self.filters)] * len(queries)
        return [method(query, k, self.filters) for query in queries]
