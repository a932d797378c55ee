"""COTREC against a literal reference."""

from itertools import pairwise

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from tests.models.baselines.literal import ITEMS, Case, readout, unit
from tests.models.reference import mean


def convolve(matrix, start, maps):
    states = [start]
    for linear in maps:
        states.append(matrix @ states[-1] @ linear.weight.T)
    return mean([start, *(torch.stack([unit(row) for row in state]) for state in states[1:])])


def test_scores_loss_and_gradients(device):
    case = Case("COTREC", device, contrastive_weight=0.01, divergence_weight=0.05)
    model, e, prefixes, targets = case.model, case.e, case.prefixes, case.targets
    a = torch.eye(ITEMS).to(e)
    for session in case.past:
        for i, j in pairwise(session):
            a[i, j] += 1
    x = convolve(a / a.sum(0), e, model.item_maps)
    y = torch.stack([unit(row) for row in x])
    s_item = torch.stack([10 * unit(readout(model.readout, [x[i] for i in p])) for p in prefixes])

    sets = [set(clicks) for clicks in prefixes]
    jaccard = e.new_tensor([[len(p & q) / len(p | q) for q in sets] for p in sets])
    means = torch.stack([mean([e[i] for i in clicks]) for clicks in prefixes])
    s_session = convolve(jaccard / jaccard.sum(1, keepdim=True), means, model.session_maps)

    def contrast(s, table, other_s, other_table):
        ranks, total = torch.randint(10, ITEMS - 1, (len(s), 10), device=device), 0
        for row, clicks in enumerate(prefixes):
            order = sorted(range(1, ITEMS), key=lambda j: -(other_s[row] @ other_table[j]).item())
            anchor = unit(table[clicks[-1]] + s[row])
            f = [(anchor @ unit(table[j] + s[row]) / 0.2).exp() for j in order]
            total -= (sum(f[:10]) / (sum(f[:10]) + sum(f[rank] for rank in ranks[row]))).log()
        return total

    def divergence(s, other_s):
        free, columns = y[1:].detach().requires_grad_(), torch.tensor(targets, device=device) - 1
        (gradient,) = torch.autograd.grad(cross_entropy(other_s.detach() @ free.T, columns), free)
        pushed, total = y[1:] + 0.5 * torch.stack([unit(row) for row in gradient]), 0
        for row, column in enumerate(columns):
            p, q = ((table @ s[row]).softmax(0)[column] for table in (y[1:], pushed))
            total += p * (p / q).log()
        return total

    def side_loss():
        ssl = contrast(s_item, y, s_session, e) + contrast(s_session, e, s_item, y)
        difference = divergence(s_item, s_session) + divergence(s_session, s_item)
        return (0.01 * ssl + 0.05 * difference) * 100 / len(prefixes)

    case.check(s_item @ y.T, side_loss)


def test_a_sampled_step_works_out_the_same_rows_as_the_whole_table(device):
    case = Case("COTREC", device, n_layers=3)
    model, batch = case.model, case.train.read(case.interaction)
    drawn = np.array([9, 2, 23])
    whole = model.encode(batch, batch.targets, drawn)
    few = model.train().encode(batch, batch.targets, drawn)
    assert len(few.table) < len(whole.table)
    torch.testing.assert_close([few.sessions, *few.extras], [whole.sessions, *whole.extras])

    def side_loss(rows, limit):
        model.co_training_rows = limit
        torch.manual_seed(1)
        return model.encode(rows, np.arange(1, ITEMS)).side_loss()

    torch.testing.assert_close(side_loss(batch, 4), side_loss(batch[:4], None))
