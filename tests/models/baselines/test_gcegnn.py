"""GCE-GNN against a literal reference."""

from collections import Counter
from itertools import pairwise

import pytest
import torch
from torch.nn.functional import leaky_relu

from recbole_stchgat.models.baselines.gcegnn import BOTH, IN, OUT, SELF
from tests.models.baselines.literal import Case, readout
from tests.models.reference import attend, mean

KEEP = 4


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

    return e @ readout(model.readout, [local(i) + g(i, len(model.hops)) for i in clicks])


@pytest.mark.parametrize("hops", [1, 2])
def test_scores_loss_and_gradients(hops, device):
    case = Case("GCEGNN", device, hops=hops, global_neighbours=KEEP)
    case.check(reference_scores(case.model, case.past, clicks) for clicks in case.prefixes)
