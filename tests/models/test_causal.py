"""One pass over a session serves all its prefixes, and tells none of them what comes next."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.training.batches import Batches
from tests.support import make_dataset, make_model, random_sessions

ITEMS, LIMIT = 30, 6
DEEP = {
    "embedding_size": 8,
    "MAX_ITEM_LIST_LENGTH": LIMIT,
    "category_count": 3,
    "spatial_layers": 2,
    "temporal_layers": 2,
    "max_window": 3,
    "use_dwell": True,
    "input_dropout": 0.0,
    "train_batch_size": 60,
}


@pytest.fixture
def dataset(device):
    return make_dataset(random_sessions(40, ITEMS, longest=20), ITEMS, device=device, **DEEP)


def vectors(model, batch):
    return model.queries(batch)[0]


def one_by_one(model, batch):
    with torch.no_grad():
        return torch.cat([vectors(model.eval(), batch[n : n + 1]) for n in range(len(batch))])


@torch.no_grad()
def test_no_later_click_changes_an_earlier_prefixs_score(dataset):
    model = make_model(dataset).double().eval()
    last = np.flatnonzero(dataset.batch(slice(None)).lengths == LIMIT - 1)[-1] + 1
    batch = dataset.batch(slice(last + 1 - LIMIT, last + 1))
    assert len(model.transform(batch).items) == 1  # all rows share one pass
    before = model.full_sort_predict(dataset.interaction(batch))
    for kept in range(1, LIMIT):
        later = batch.filled & (np.arange(LIMIT) >= kept)
        items = np.where(later, batch.items % (ITEMS - 1) + 1, batch.items)
        changed = replace(batch, items=items, times=batch.times + 500 * later)
        after = model.full_sort_predict(dataset.interaction(changed))
        torch.testing.assert_close(after[:kept], before[:kept], atol=1e-12, rtol=0)
        assert not torch.isclose(after[kept:], before[kept:]).all(1).any()


def test_training_gives_each_row_the_vector_that_scoring_it_alone_gives(dataset):
    model = make_model(dataset).double()
    batch = dataset.read(next(Batches(dataset, ProcessGroup(), whole_sessions=True).epoch(0)))
    assert batch.backwards.any()
    assert len(model.transform(batch).items.values) < batch.lengths.sum() / 2
    torch.testing.assert_close(vectors(model.train(), batch), one_by_one(model, batch))


def test_rows_with_like_clicks_share_nothing_if_they_see_different_pasts(dataset):
    model = make_model(dataset).double()
    batch = dataset.batch(np.flatnonzero(dataset.prefixes.session == 30)[:2])
    batch = replace(batch, horizons=np.array([0, 25]))
    torch.testing.assert_close(vectors(model.train(), batch), one_by_one(model, batch))


def test_a_huge_session_costs_two_nodes_per_row_at_most():
    clicks = np.random.default_rng(0).integers(1, ITEMS, 100_000)
    dataset = make_dataset(Sessions.from_lists([[1, 2], clicks]), ITEMS, **DEEP)
    model = make_model(dataset).double()
    batch = dataset.read(next(Batches(dataset, ProcessGroup(), whole_sessions=True).epoch(0)))
    assert len(model.transform(batch).items.values) <= 2 * len(batch) + LIMIT
    torch.testing.assert_close(vectors(model.train(), batch), one_by_one(model, batch))
