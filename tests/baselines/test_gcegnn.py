"""GCE-GNN against a literal reference."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu

from recbole_stchgat.baselines.gcegnn import BOTH, IN, OUT, SELF
from recbole_stchgat.data.sessions import Sessions
from tests.model.reference import attend, mean
from tests.support import make_dataset, make_model, random_sessions

ITEMS, LIMIT, KEEP = 40, 5, 4


def reference_scores(model, sessions, clicks):
    e, counts = model.items.embedding.weight, Counter()
    for session in sessions:
        for t, i in enumerate(session):
            for j in session[t + 1 : t + 4]:
                counts[i, j] += 1
                counts[j, i] += 1
    steps, m = set(pairwise(clicks)), mean([e[i] for i in clicks])

    def local(i):
        kinds = {i: SELF}
        for j in set(clicks) - {i}:
            if (i, j) in steps or (j, i) in steps:
                kinds[j] = IN if (i, j) not in steps else OUT if (j, i) not in steps else BOTH
        scores = [leaky_relu(model.a[kind] @ (e[i] * e[j]), 0.2) for j, kind in kinds.items()]
        return attend(scores, [e[j] for j in kinds])

    def g(i, hops):
        if hops == 0:
            return e[i]
        hop = model.hops[hops - 1]
        near = sorted((j for a, j in counts if a == i), key=lambda j: (-counts[i, j], j))[:KEEP]
        others = [g(j, hops - 1) for j in near]
        scores = [
            hop.q @ leaky_relu(torch.cat([m * other, m.new_tensor([counts[i, j]])]) @ hop.w4, 0.2)
            for j, other in zip(near, others, strict=True)
        ]
        gathered = attend(scores, others) if near else torch.zeros_like(m)
        return (torch.cat([g(i, hops - 1), gathered]) @ hop.w5).relu()

    h, part, s = [local(i) + g(i, len(model.hops)) for i in clicks], model.readout, 0
    for t, vector in enumerate(h):
        z = torch.tanh(part.w4_item(vector) + part.w4_position(part.positions[len(h) - 1 - t]))
        s = s + (part.q @ torch.sigmoid(part.w5(z) + part.w6(mean(h)))) * vector
    return e[1:] @ s


@pytest.mark.parametrize("hops", [1, 2])
def test_scores_loss_and_gradients(hops, device):
    sessions = random_sessions(14, 16, seed=3)
    settings = {"embedding_size": 6, "MAX_ITEM_LIST_LENGTH": LIMIT, "global_neighbours": KEEP}
    train = make_dataset(sessions, ITEMS, "GCEGNN", device=device, hops=hops, **settings)
    model = make_model(train).double().eval()
    # One click, links both ways, a click repeated at once, too many clicks, and no neighbours.
    new = [[1, 2, 1, 3, 3, 4, 2, 5, 6], [30, 31, 7]]
    rows = [(clicks[:n][-LIMIT:], clicks[n]) for clicks in new for n in range(1, len(clicks))]
    interaction = train.later(Sessions.from_lists(new), len(sessions))[np.arange(len(rows))]

    past = sessions.clicks.tolist()
    expected = torch.stack([reference_scores(model, past, clicks) for clicks, _ in rows])
    torch.testing.assert_close(model.full_sort_predict(interaction)[:, 1:], expected)

    targets = torch.tensor([target - 1 for _, target in rows], device=device)
    losses = model.calculate_loss(interaction), torch.nn.functional.cross_entropy(expected, targets)
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(x, [*model.parameters()]) for x in losses))
