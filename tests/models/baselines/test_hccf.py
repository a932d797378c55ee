"""The adapted HCCF against a literal reference."""

import math

import pytest
import torch

from tests.models.baselines.literal import ITEMS, Case, unit
from tests.models.reference import mean


def info_nce(local, wide):
    cosines = [
        torch.stack([unit(a.detach()) @ unit(b) for b in wide])
        if a.any()
        else 0 * a[:1].detach().expand(len(wide))
        for a in local
    ]
    return mean([-row.log_softmax(0)[n] for n, row in enumerate(cosines)])


@pytest.mark.parametrize("own_sessions", [0, 2])
def test_scores_loss_and_gradients(own_sessions, device):
    case = Case("HCCF", device, hyperedges=5, dropout_prob=0.0, contrastive_weight=0.3)
    if own_sessions:  # which must then leave the graph
        case.use_training_rows(own_sessions)
    model, e, sessions = case.model, case.e, case.past[own_sessions:]
    degree = [max(1, sum(i in session for session in case.past)) for i in range(ITEMS)]

    def links(clicks):
        nodes = set(clicks)
        return e.new_tensor(
            [(i in nodes) / math.sqrt(len(nodes) * degree[i]) for i in range(ITEMS)]
        )

    a, a_prefix = (torch.stack([links(c) for c in lists]) for lists in (sessions, case.prefixes))
    u, p = (
        torch.stack([mean([e[i] for i in c]) for c in lists]) for lists in (sessions, case.prefixes)
    )
    hu, hi, hp, x = model.wu(u), model.wi(e), model.wu(p), e
    s, candidates, losses, targets = p, x, [], sorted(set(case.targets))
    for _ in range(2):
        mu, mi = hu.T @ u / len(case.past), hi[1:].T @ x[1:] / (ITEMS - 1)
        losses += [
            info_nce(a_prefix @ x, hp @ mu),
            info_nce((a.T @ u)[targets], (hi @ mi)[targets]),
        ]
        u, x, p = a @ x + hu @ mu, a.T @ u + hi @ mi, a_prefix @ x + hp @ mu
        s, candidates = s + p, candidates + x
    case.check(s @ candidates.T, lambda: 0.3 * sum(losses))


@torch.no_grad()
def test_a_sampled_graph_is_right_on_average():
    cases = [Case("HCCF", "cpu", dropout_prob=0.0, n_layers=1, graph_sessions=n) for n in (None, 6)]
    batch = cases[0].train.batch(slice(0, 2))
    whole, sampled = (case.model.train() for case in cases)
    average = mean([sampled.encode(batch).table for _ in range(400)])
    torch.testing.assert_close(average, whole.encode(batch).table, atol=0.05, rtol=0)
    assert (sampled.encode(batch).table - average).abs().max() > 0.1
