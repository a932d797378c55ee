"""HIDE against a literal reference."""

from itertools import pairwise

import torch
from torch.nn.functional import leaky_relu

from tests.models.baselines.literal import SIZE, Case, fuse, unit, windows
from tests.models.reference import attend, distinct, mean

K = 2


def chunk(layer, table, clicks):
    x, o, m = {i: table[i] for i in clicks}, table[1:].mean(0), mean([table[i] for i in clicks])
    nearest = sorted(x, key=lambda i: -(unit(x[i]) @ unit(o)).item())
    edges = [(0, f) for f in windows(clicks, range(2, 7))]
    edges += [(1, {i} | {b for a, b in pairwise(clicks) if a == i}) for i in x]
    edges += [(2, set(nearest[: int(0.4 * len(x)) + 1]))]
    y = []
    for r, f in edges:
        t = sum(x[i] for i in f)
        y.append(attend([leaky_relu(layer.a[r] @ (t * x[i]), 0.2) for i in f], [x[i] for i in f]))
    v = {}
    for i in x:
        own = [(r, y_f) for (r, f), y_f in zip(edges, y, strict=True) if i in f]
        scores = [leaky_relu(layer.u[r] @ (y_f * (x[i] + m)), 0.2) for r, y_f in own]
        v[i] = attend(scores, [y_f for _, y_f in own])
        v[i] = v[i] + v[i] * torch.sigmoid(v[i] * o)
    return v


def test_scores_loss_and_gradients(device):
    case = Case("HIDE", device, intents=K, intent_weight=0.5)
    model, scores, losses = case.model, [], []
    for clicks in case.prefixes:
        tables = case.e.split(SIZE // K, 1)
        v = [chunk(layer, table, clicks) for layer, table in zip(model.layers, tables, strict=True)]
        h = [torch.cat([v[k][i] for k in range(K)]) for i in clicks]
        g, s = model.w2(torch.cat([mean(h), h[-1]])), 0
        for t in range(len(h)):
            parts = [model.w3(fuse(model.fusion, h, t)), model.w4(g), model.w5(g * h[t])]
            s = s + 10 * (model.q.flatten() @ torch.cat(parts).sigmoid()) * h[t]
        scores.append(case.e @ s)
        for k in range(K):
            guess = model.classifier(mean([v[k][i] for i in distinct(clicks)]))
            losses.append(-guess.log_softmax(0)[k])
    case.check(scores, lambda: 0.5 * mean(losses))
