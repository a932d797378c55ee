"""Sessions recovered from the training rows of RecBole's own `SequentialDataset`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from recbole.data.interaction import Interaction

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.fields import Fields
from recbole_stchgat.data.given_rows import sessions_of_rows
from recbole_stchgat.data.history import History
from recbole_stchgat.data.prefixes import Batch, Prefixes
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError


def as_sessions(config: Any, dataset: Any) -> SessionDataset:
    """What our models read, from the data set that a run or a plain RecBole script gives them."""
    if isinstance(dataset, SessionDataset):
        return dataset
    if (
        not isinstance(dataset.inter_feat, Interaction)
        or Fields(config).items not in dataset.inter_feat
    ):
        raise UserError(
            f"{config['model']} needs the training part of the data set: call data_preparation, "
            f"then {config['model']}(config, train_data.dataset)."
        )
    return (StockRows if config["benchmark_filename"] else StockSessions)(config, dataset)


class StockSessions(SessionDataset):
    """Each RecBole user is one session: its first prefix, then its targets in order.

    RecBole's default split holds out the last clicks of each session, so a held-out row's own
    session is in the history. Its horizon therefore follows from its user as well as its time.
    """

    def __init__(self, config: Any, dataset: Any) -> None:
        fields, rows = Fields(config), dataset.inter_feat
        sessions, users = _sessions_of_users(rows, fields)
        order = np.argsort(sessions.ends if sessions.has_times else users, kind="stable")
        sessions = sessions.select(order)
        history = History(sessions, dataset.item_num)
        super().__init__(config, sessions, list(dataset.field2id_token[fields.item]), history)
        self._horizon_of_user = np.full(dataset.user_num, len(sessions))
        self._horizon_of_user[users[order]] = self.prefixes.horizons
        self._session_of_user = np.zeros(dataset.user_num, np.int64)
        self._session_of_user[users[order]] = np.arange(len(order))

    def read(self, interaction: Interaction) -> Batch:
        batch = super().read(interaction)
        horizons = self.history.horizons(batch.times[:, 0])
        if self.fields.user in interaction:
            users = interaction[self.fields.user].cpu().numpy()
            horizons = np.minimum(horizons, self._horizon_of_user[users])
            batch = replace(batch, sessions=self._session_of_user[users])
        return replace(batch, horizons=horizons)


class StockRows(SessionDataset):
    """From pre-split files. Only the order of their rows is known, and a row's id may be its own.

    So a training row is known by its id together with its clicks, and sees the earlier sessions.
    """

    def __init__(self, config: Any, dataset: Any) -> None:
        fields, rows = Fields(config), dataset.inter_feat
        if fields.items not in dataset.alias["item_id"]:
            raise UserError(
                f"Set alias_of_item_id: [{fields.items}]. Without it, RecBole numbers the items of "
                "prefixes and of targets differently."
            )
        batch = fields.batch(rows, 0)
        sessions, owners = sessions_of_rows(
            batch.clicks.joined(Ragged.uniform(batch.targets[:, None]))
        )
        tokens, history = (
            list(dataset.field2id_token[fields.item]),
            History(sessions, dataset.item_num),
        )
        super().__init__(config, sessions.with_columns({}), tokens, history)
        self._session_of_row = pd.Series(owners).groupby(self._keys(rows, batch)).min()

    def read(self, interaction: Interaction) -> Batch:
        """RecBole does not cut such rows to the length limit."""
        batch = super().read(interaction)
        own = self._session_of_row.reindex(
            self._keys(interaction, batch), fill_value=len(self.history)
        )
        sessions = Sessions.untimed(batch.clicks.values, batch.lengths)
        rows = Prefixes.whole(sessions, self.item_num, own.to_numpy())
        cut = rows.batch(slice(None), self.max_item_list_len)
        return replace(cut, targets=batch.targets, sessions=cut.horizons)

    def _keys(self, interaction: Interaction, batch: Batch) -> Ints:
        has_ids = self.fields.user in interaction
        return batch.clicks.fingerprints() + (
            interaction[self.fields.user].cpu().numpy() if has_ids else 0
        )


def _sessions_of_users(rows: Interaction, fields: Fields) -> tuple[Sessions, Any]:
    batch, user = fields.batch(rows, 0), rows[fields.user].numpy()
    has_times = fields.time in rows and fields.times in rows
    target_times = rows[fields.time].numpy() if has_times else np.full(len(user), np.nan)
    order = np.lexsort((batch.lengths, np.nan_to_num(target_times), user))
    users, first = np.unique(user[order], return_index=True)
    opening = batch[order[first]]
    before, filled = first.repeat(opening.lengths), opening.filled
    items = np.insert(batch.targets[order], before, opening.items[filled])
    times = np.insert(target_times[order].astype(np.float64), before, opening.times[filled])
    lengths = opening.lengths + np.diff(first, append=len(order))
    return Sessions(Ragged.from_lengths(items, lengths), times), users
