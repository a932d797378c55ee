"""Sessions recovered from the training rows of RecBole's own `SequentialDataset`."""

from dataclasses import replace
from typing import Any

import numpy as np
from recbole.data.interaction import Interaction

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.fields import Fields
from recbole_stchgat.data.history import History
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ragged
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError


class StockSessions(SessionDataset):
    """Each RecBole user is one session: its first prefix, then its targets in order.

    RecBole's default split holds out the last clicks of each session, so a held-out row's own
    session is in the history. Its horizon therefore follows from its user as well as its time.
    """

    def __init__(self, config: Any, dataset: Any) -> None:
        fields, rows = Fields(config), dataset.inter_feat
        if not isinstance(rows, Interaction) or fields.items not in rows:
            raise UserError(
                "STCHGAT needs the training part of the data set: call data_preparation, "
                "then STCHGAT(config, train_data.dataset)."
            )
        sessions, users = _sessions_of_users(rows, fields)
        order = np.argsort(sessions.ends if sessions.has_times else users, kind="stable")
        sessions = sessions.select(order)
        history = History(sessions, dataset.item_num)
        super().__init__(config, sessions, list(dataset.field2id_token[fields.item]), history)
        self._horizon_of_user = np.full(dataset.user_num, len(sessions))
        self._horizon_of_user[users[order]] = self.prefixes.horizons

    def read(self, interaction: Interaction) -> Batch:
        batch = super().read(interaction)
        horizons = self.history.horizons(batch.times[:, 0])
        if self.fields.user in interaction:
            users = interaction[self.fields.user].cpu().numpy()
            horizons = np.minimum(horizons, self._horizon_of_user[users])
        return replace(batch, horizons=horizons)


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
