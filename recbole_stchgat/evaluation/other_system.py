"""Scoring a table of another system's recommendations on the same targets as ours."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_stchgat.data.logs.cells import as_numbers, decoded, is_list
from recbole_stchgat.data.logs.columns import ITEM_LISTS, is_one_of, plain, usual_columns
from recbole_stchgat.data.logs.formats import open_tables
from recbole_stchgat.data.logs.ids import Ids
from recbole_stchgat.data.logs.nested import (
    exploded,
    holds_separated_values,
    holds_written_lists,
    split_lists,
)
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.tables import Table
from recbole_stchgat.data.ragged import Ints, Mask
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError
from recbole_stchgat.evaluation.metrics import RankEvaluator
from recbole_stchgat.evaluation.ranks import Ranks
from recbole_stchgat.ranking.query import Filters

logger = logging.getLogger(__name__)
OTHER = "other"
_NUMBERS = {"clicks": "clicks", "rank": "rank position", "score": "score prediction probability"}
_MISS = np.iinfo(np.int64).max


@dataclass(frozen=True)
class OtherLists:
    """A row for each recommended item: its session, its item, and its rank or score.

    `clicks`, if there is such a column, says after how many of the session's clicks the list was
    made. Without it, each session has one list, for its last click.
    """

    table: pd.DataFrame

    @classmethod
    def read(cls, source: Any) -> Self:
        parts = [_columns(table) for table, _ in open_tables(source, LogOptions(), [])]
        if not sum(map(len, parts)):
            raise UserError("`recommendations` holds no rows.")
        return cls(pd.concat(parts, ignore_index=True))

    def ranks(
        self, sessions: Sessions, names: Sequence[str], find: Callable[[str], int], filters: Filters
    ) -> tuple[Ints, Mask]:
        """The rank of each target, and which of the targets the lists are meant for."""
        table, lengths = self.table, sessions.clicks.lengths
        table = table.assign(session=pd.Index(names).get_indexer(table["session"]))
        table = table[table["session"] >= 0]
        if table.empty:
            raise UserError(
                "No session of `recommendations` is among those that are scored, such as "
                f"'{names[0]}'. Use the log's own session ids."
            )
        stops = np.flatnonzero(sessions.is_target)
        owners = sessions.clicks.owners[stops]
        clicks = stops - sessions.offsets[owners]
        targets = pd.DataFrame(
            {"session": owners, "clicks": clicks, "number": sessions.items[stops]}
        )
        is_scored = np.ones(len(stops), bool)
        if "clicks" not in table:
            table = table.assign(clicks=lengths[table["session"]] - 1)
            is_scored = clicks == lengths[owners] - 1

        keys = ["session", "clicks"]
        without_list = ~pd.MultiIndex.from_frame(targets[keys]).isin(
            pd.MultiIndex.from_frame(table[keys])
        )
        if missing := int((without_list & is_scored).sum()):
            logger.warning(
                "The other system has no list for %s targets, and misses them.", f"{missing:,}"
            )
        table = table.assign(number=table["item"].map({i: find(i) for i in table["item"].unique()}))
        if not table["number"].any():
            raise UserError(
                f"No item of `recommendations`, such as '{table['item'].iloc[0]}', is in the log "
                "or the model. Use the log's own item ids."
            )
        table = table.sort_values("order", kind="stable").drop_duplicates([*keys, "item"])
        table = table[_passes(table, sessions, filters)]
        table = table.assign(
            rank=table.groupby(keys)["order"].rank(method="max")
        )  # ties count against
        found = targets.merge(table[table["number"] > 0], "left", [*keys, "number"])["rank"]
        return np.where(found.isna(), _MISS, found.fillna(0).astype(np.int64)), is_scored


def beside(ours: Ranks, theirs: Ints, is_scored: Mask, config: Any) -> Ranks:
    """Our ranks and theirs, for the targets that both are asked about."""
    ranks = ours.ranks | {OTHER: theirs.clip(max=max(config["topk"]) + 1)}
    ranks = {method: values[is_scored] for method, values in ranks.items()}
    metrics = RankEvaluator(config).metric_by_rank(np.stack(list(ranks.values())))
    return Ranks(ranks, {}, metrics)


def _passes(table: pd.DataFrame, sessions: Sessions, filters: Filters) -> Mask:
    passes = np.ones(len(table), bool)
    if filters.is_banned is not None:
        passes &= ~filters.is_banned[table["number"]]
    if filters.exclude_clicked:
        own = pd.DataFrame({"session": sessions.clicks.owners, "number": sessions.items})
        first = own.assign(at=own.groupby("session").cumcount()).drop_duplicates(list(own))
        passes &= ~(
            table.merge(first, "left", list(own))["at"].to_numpy() < table["clicks"].to_numpy()
        )
    return passes


def _columns(source: Table) -> pd.DataFrame:
    header = source.sample.column_names
    names = {role: usual_columns(header, role) for role in ("session", "item")}
    if len(names["item"]) > 1:
        names["item"] = [name for name in names["item"] if plain(name) != "clicks"]
    if any(len(found) != 1 for found in names.values()):
        raise UserError(
            f"{source.name} needs one column called session and one called item. "
            f"It has: {', '.join(header)}."
        )
    chosen = {role: found[0] for role, found in names.items()}
    others = [name for name in header if name not in chosen.values()]
    chosen |= {role: n for role, usual in _NUMBERS.items() for n in others if is_one_of(n, usual)}
    read = source.read(list(chosen.values())).rename_columns(list(chosen))
    read = pa.table(list(map(decoded, read.columns)), names=list(chosen))
    if (
        is_list(read["item"])
        or holds_written_lists(read["item"])
        or holds_separated_values(read["item"])
        or is_one_of(chosen["item"], ITEM_LISTS)
    ):
        read = exploded(read.set_column(1, "item", split_lists(read["item"])))[0]
    elif not chosen.keys() & {"rank", "score"} and (unread := set(others) - set(chosen.values())):
        raise UserError(
            f"{source.name} has no column called rank or score, and '{min(unread)}' may be one. "
            "Rename it, or remove it to go by the order of the rows."
        )

    table = pd.DataFrame({"order": np.arange(len(read))})
    for role in chosen:
        if role in names:
            ids = Ids.of(read[role])
            if (row := ids.first_rounded()) is not None:
                raise UserError(
                    f"{source.name}: the id {ids[row]} has been rounded. Save the ids as text."
                )
            table[role] = np.array([*ids.names.to_pylist(), ""], object)[ids.codes]
        else:
            table[role] = as_numbers(read[role])
    table = table[(table["session"] != "") | (table["item"] != "")]
    if table.isna().any(axis=None):
        raise UserError(f"{source.name}: clicks, rank and score must be numbers in every row.")
    order = (
        table["rank"]
        if "rank" in table
        else -table["score"]
        if "score" in table
        else table["order"]
    )
    return table.assign(order=order).drop(columns=["rank", "score"], errors="ignore")
