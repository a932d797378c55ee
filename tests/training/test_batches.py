from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from recbole_stchgat.training.batches import Batches
from tests.support import make_dataset, random_sessions

ITEMS, LIMIT, EPOCHS = 30, 6, 3
SETTINGS = {"MAX_ITEM_LIST_LENGTH": LIMIT, "train_batch_size": 80}
SESSIONS = random_sessions(40, ITEMS, longest=20)


def rows_of_epoch(dataset, number, whole_sessions, processes=1):
    """Each row as a batch of one, from all processes."""
    for rank in range(processes):
        group = SimpleNamespace(rank=rank, size=processes)
        for batch in map(
            dataset.read,
            Batches(dataset, group, whole_sessions).epoch(number, number == EPOCHS - 1),
        ):
            yield from (batch[n : n + 1] for n in range(len(batch)))


@pytest.mark.parametrize("processes", [1, 3])
@pytest.mark.parametrize("whole_sessions", [False, True])
@pytest.mark.parametrize("epoch", [0, EPOCHS - 1])
def test_an_epoch_has_every_prefix_once_and_each_session_one_way(epoch, whole_sessions, processes):
    dataset = make_dataset(SESSIONS, ITEMS, **SETTINGS)
    rows = list(rows_of_epoch(dataset, epoch, whole_sessions, processes))
    backwards = {row.sessions[0] for row in rows if row.backwards[0]}
    assert 10 < len(backwards) < 30 if epoch == 0 else not backwards

    expected = Counter()
    for number, clicks in enumerate(SESSIONS.clicks.tolist()):
        clicks = clicks[::-1] if number in backwards else clicks
        for stop in range(1, len(clicks)):
            start = 0
            while stop - start > LIMIT:
                start += LIMIT // 2 if whole_sessions else 1
            expected[number, number in backwards, *clicks[start : stop + 1]] += 1
    assert expected == Counter(
        (row.sessions[0], row.backwards[0], *row.clicks.values, row.targets[0]) for row in rows
    )


def test_a_reversed_row_sees_only_sessions_that_ended_before_its_own_began():
    dataset = make_dataset(SESSIONS, ITEMS, **SETTINGS)
    for row in rows_of_epoch(dataset, 0, whole_sessions=True):
        assert row.horizons[0] == (SESSIONS.starts[row.sessions[0]] > SESSIONS.ends).sum()


def test_a_reversed_session_begins_when_it_did_and_keeps_its_pauses():
    """So a row's times follow from that beginning and its own clicks' pauses alone."""
    turned = SESSIONS.reversed(np.arange(len(SESSIONS)) % 2 == 0)
    assert (turned.starts == SESSIONS.starts).all()
    for number in range(len(SESSIONS)):
        before, after = (np.diff(s.between(number, number + 1).times) for s in (SESSIONS, turned))
        assert (after == (before if number % 2 else before[::-1])).all()


@pytest.mark.parametrize("recipe", [False, True])
def test_a_baseline_reads_sessions_backwards_only_with_the_recipe(recipe):
    dataset = make_dataset(SESSIONS, ITEMS, "GRU4Rec", recipe=recipe, **SETTINGS)
    assert any(row.backwards[0] for row in rows_of_epoch(dataset, 0, False)) == recipe
