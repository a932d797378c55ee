import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from recbole_stchgat.data.ragged import Ragged
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models.layers.links import Links
from recbole_stchgat.models.layers.losses import adaptive_weight, full_loss
from recbole_stchgat.models.layers.ops import dropout
from recbole_stchgat.models.layers.sampling import NegativeSampler
from recbole_stchgat.training.optimiser import RowwiseRMSprop
from recbole_stchgat.training.step import TrainingStep
from tests.support import make_dataset, make_model, random_sessions


@given(st.lists(st.lists(st.integers(0, 4), max_size=4), min_size=1, max_size=5))
def test_links_agree_with_dense_products(lists):
    members = np.array([m for row in lists for m in row], np.int64)
    ragged = Ragged.from_lengths(members, np.array([len(row) for row in lists]))
    links, owners = Links(ragged, 5, torch.device("cpu")), torch.from_numpy(ragged.owners)
    torch.manual_seed(0)
    inputs = [torch.randn(n, 3, dtype=torch.float64, requires_grad=True) for n in (len(lists), 5)]
    queries, vectors = inputs

    fast = links.sum(vectors, links.softmax(links.dot(queries, vectors)))
    counts = torch.zeros(len(lists), 5).index_put_((owners, links.members), torch.tensor(1.0), True)
    weights = counts * (queries @ vectors.T).exp()
    slow = weights / weights.sum(1, keepdim=True).clamp_min(1e-30) @ vectors
    torch.testing.assert_close(fast, slow)
    torch.testing.assert_close(*(torch.autograd.grad(x.sin().sum(), inputs) for x in (fast, slow)))


@pytest.mark.parametrize("gamma", [0.0, 0.25, 1.0])
def test_adaptive_weight_has_a_finite_gradient_at_certainty(gamma):
    scores = torch.tensor([[200.0, 0, 0], [200, 0, 0]], requires_grad=True)  # right, and wrong
    loss = full_loss(scores, torch.tensor([0, 1]), gamma)
    loss = loss + adaptive_weight(scores.log_softmax(1)[:, 0], gamma).sum()
    assert loss.isfinite()
    assert torch.autograd.grad(loss, scores)[0].isfinite().all()


def test_the_adaptive_weight_of_an_even_guess_between_two_items():
    # Both items have p = 1/2, so each has weight 1 and adds log 2.
    assert full_loss(torch.zeros(1, 2), torch.tensor([0]), 3.0) == pytest.approx(2 * np.log(2))


@given(st.lists(st.integers(0, 10_000), min_size=8, max_size=30), st.integers(1, 7))
def test_negatives_are_distinct_and_unbiased(counts, draws):
    sampler, totals = NegativeSampler(np.array([0, *counts]), draws, 0.5), np.zeros(len(counts) + 1)
    torch.manual_seed(0)
    for _ in range(rounds := 500):
        negatives = sampler()
        assert len(set(negatives.items) - {0}) == draws
        totals[negatives.items] += np.exp(negatives.log_weights)
    error = np.sqrt((1 / sampler.chances[1:] - 1) / rounds)
    assert (np.abs(totals[1:] / rounds - 1) <= 6 * error + 1e-9).all()


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(1001, 99), 0.25)
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_the_table_moves_alike_with_sparse_and_dense_gradients():
    tables = []
    for sparse in (True, False):
        torch.manual_seed(0)
        table = torch.nn.Embedding(9, 4, sparse=sparse)
        optimiser, start = RowwiseRMSprop(table.weight, 0.1), table.weight.detach().clone()
        for rows in ([1, 2], [2, 5], [1]):
            optimiser.zero_grad()
            table(torch.tensor(rows)).pow(2).sum().backward()
            optimiser.step()
        assert (table.weight != start).any(1).nonzero()[:, 0].tolist() == [1, 2, 5]
        tables.append(table.weight)
    torch.testing.assert_close(*tables)


def test_mixed_precision_stays_close_to_float32(device):
    dataset = make_dataset(random_sessions(200, 60), 60, device=device, negatives=20)
    model, gradients = make_model(dataset, noise=0.02), []
    for mixed in (False, True):
        torch.manual_seed(0)
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            loss = model.calculate_loss(dataset[:300])
        gradients.append(
            torch.cat([g.ravel() for g in torch.autograd.grad(loss, model.parameters())])
        )
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99
    assert not torch.equal(*gradients)


@pytest.mark.parametrize("preset", [None, "paper"])
def test_a_step_never_reads_a_value_back_from_the_device(preset):
    """Meta tensors have shapes and no values, so any read, or any stray CPU tensor, raises."""
    dataset = make_dataset(random_sessions(50, 30), 30, preset=preset, device="meta", negatives=9)
    model = make_model(dataset)
    model.calculate_loss(dataset[:64]).backward()
    assert all(weight.grad.is_meta for weight in model.parameters())


def test_kept_values_are_dropped_when_the_weights_change():
    dataset = make_dataset(random_sessions(50, 30), 30)
    model, other, batch = make_model(dataset), make_model(dataset, seed=1), dataset[:20]
    scores = torch.no_grad()(lambda model: model.full_sort_predict(batch))
    before = scores(model.eval())
    model.load_state_dict(other.state_dict())
    torch.testing.assert_close(scores(model), scores(other.eval()))

    TrainingStep(dataset.config, model.train(), ProcessGroup())(batch)
    other.load_state_dict(model.state_dict())
    torch.testing.assert_close(scores(model.eval()), scores(other))
    assert not torch.allclose(scores(model), before)
