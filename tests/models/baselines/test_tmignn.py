"""The reconstructed TMI-GNN against a literal reference."""

from itertools import combinations

import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu

from recbole_stchgat.data.ragged import Ragged
from recbole_stchgat.models.layers.sampling import Negatives, SampledSoftmax
from tests.models.baselines.literal import Case, unit
from tests.models.reference import attend, mean


def reference(model, clicks, times):
    table, n, at = model.items.embedding.weight, len(clicks), [float(t - times[0]) for t in times]
    v = e = [table[i] for i in clicks]
    g = [mean(e) + vector for vector in model.interests]

    def tau(seconds):
        return model.tau[min(int(abs(seconds) // 8), 300)]

    for layer in model.layers:
        stepped, far = [], []
        for t in range(n):
            near = [j for j in (t - 1, t + 1) if 0 <= j < n]
            scores = [layer.mlp(tau(at[t] - at[j]))[0] for j in near]
            stepped.append(
                layer.gru(attend(scores, [v[j] for j in near]) if near else 0 * v[t], v[t])
            )
        for k in range(len(g)):
            scores = [layer.a @ leaky_relu(layer.w1(g[k]) + layer.w2(x), 0.2) for x in v]
            g[k], centre = attend(scores, [layer.w3(x) for x in v]), attend(scores, at)
            deviation = attend(scores, [abs(time - centre) for time in at])
            far.append([abs(time - centre) / (deviation + 1) for time in at])
        for t in range(n):
            scores = [
                layer.u @ leaky_relu(layer.w4(v[t]) + layer.w5(g_k) + layer.c * far[k][t], 0.2)
                for k, g_k in enumerate(g)
            ]
            stepped[t] = (stepped[t] + attend(scores, [layer.w6(g_k) for g_k in g])) / 2
        v = stepped

    pooled = [0] * len(g)
    for t in range(n):
        gate = model.w7(torch.cat([e[t], v[t]])).sigmoid()
        h = gate * e[t] + (1 - gate) * v[t]
        z = model.w8(torch.cat([h, model.positions[n - 1 - t], tau(at[-1] - at[t])])).tanh()
        for k in range(len(g)):
            pooled[k] = pooled[k] + model.q((model.w9(z) + model.w10(g[k])).sigmoid()) * h
    s = [unit(model.w11(torch.cat(pair))) for pair in zip(g, pooled, strict=True)]
    scores = torch.stack([12 * max(s_k @ unit(item) for s_k in s) for item in table])
    return scores, mean([unit(a) @ unit(b) for a, b in combinations(g, 2)])


@pytest.mark.parametrize("with_times", [True, False])
def test_scores_loss_and_gradients(with_times, device):
    case = Case("TMIGNN", device, with_times, interests=3)
    times = case.times if with_times else [8 * np.arange(len(c)) for c in case.prefixes]
    rows = [reference(case.model, *row) for row in zip(case.prefixes, times, strict=True)]
    case.check([scores for scores, _ in rows], lambda: 0.1 * mean([cosine for _, cosine in rows]))


def test_the_sampled_softmax_over_interests_is_exact_when_every_item_is_drawn():
    torch.manual_seed(0)
    interests, table = torch.randn(2, 2, 4), torch.randn(6, 4)
    exact = Ragged.from_lengths(np.array([3, 1, 5]), np.array([2, 1]))
    every = Negatives(np.arange(6), np.zeros(6))
    estimate = SampledSoftmax(exact, every, table.device).log_probability(
        interests, table[exact.values], table
    )
    torch.testing.assert_close(
        estimate, (interests @ table.T).amax(0).log_softmax(1)[[0, 1], [3, 5]]
    )
