"""The adapted STAM against a literal reference."""

import math

import pytest
import torch

from tests.models.baselines.literal import ITEMS, LIMIT, SIZE, Case, unit
from tests.models.reference import attend, mean

HEADS, LAYERS = 2, 3


def weights(part, neighbours, node):
    t = [x + part.positions[len(neighbours) - 1 - j] for j, x in enumerate(neighbours)]
    q, k, v = zip(*(part.qkv(x).view(3, HEADS, -1) for x in t), strict=True)
    scores, root = [], math.sqrt(SIZE / HEADS)
    for j in range(len(t)):
        heads = [
            attend([q[j][h] @ key[h] / root for key in k], [value[h] for value in v])
            for h in range(HEADS)
        ]
        b = torch.cat(heads)
        scores.append(unit(b + part.w(b) + t[j]) @ node)
    return torch.stack(scores).softmax(0)


@pytest.mark.parametrize("own_sessions", [0, 2])
def test_scores_loss_and_gradients(own_sessions, device):
    case = Case("STAM", device, n_heads=HEADS, n_layers=LAYERS)
    if own_sessions:  # which must then leave the graph
        case.use_training_rows(own_sessions)
    part, e, past = case.model.attention, case.e, case.past
    x, u = [list(e)], [[mean([e[i] for i in session]) for session in past]]

    of_session, of_item = [], []
    with torch.no_grad():
        for n, session in enumerate(past):
            clicks = session[-LIMIT:]
            of_session.append(
                [*zip(clicks, weights(part, [e[i] for i in clicks], u[0][n]), strict=True)]
            )
        for i in range(ITEMS):
            holders = [n for n, session in enumerate(past) if i in session][-LIMIT:]
            w = weights(part, [u[0][n] for n in holders], e[i]) if holders else []
            kept = [(n, share) for n, share in zip(holders, w, strict=True) if n >= own_sessions]
            of_item.append([(n, share / sum(s for _, s in kept)) for n, share in kept])
    for _ in range(LAYERS):
        x.append([sum((w * u[-1][n] for n, w in links), 0 * e[0]) for links in of_item])
        u.append([sum(w * x[-2][i] for i, w in links) for links in of_session])

    candidates, scores = mean([torch.stack(layer) for layer in x]), []
    for clicks in case.prefixes:
        start = mean([e[i] for i in clicks])
        w = weights(part, [e[i] for i in clicks], start)
        states = [sum(w[j] * layer[i] for j, i in enumerate(clicks)) for layer in x[:-1]]
        scores.append(candidates @ mean([start, *states]))
    case.check(scores)
