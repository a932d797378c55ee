"""SHARE against a literal reference."""

import math

import pytest

from tests.models.baselines.literal import SIZE, Case, windows
from tests.models.reference import attend


def reference_scores(model, clicks, width):
    e, root = model.items.embedding.weight, math.sqrt(SIZE)
    edges = windows(clicks, range(1, width + 1))
    x = {i: e[i] for i in clicks}
    for number, layer in enumerate(model.layers):
        k = {i: layer.wa(x[i]) for i in x}
        v = {i: x[i] @ layer.wb.weight.T if number else x[i] for i in x}
        y = [attend([layer.u(k[i])[0] / root for i in f], [v[i] for i in f]) for f in edges]
        for i in x:
            own = [y_f for y_f, f in zip(y, edges, strict=True) if i in f]
            x[i] = e[i] + attend([k[i] @ layer.wc(y_f) / root for y_f in own], own)
    h, norms = [x[i] for i in clicks], model.norms
    query = model.wq(norms[0](h[-1]))
    v = h[-1] + model.wo(attend([query @ model.wk(z) / root for z in h], [model.wv(z) for z in h]))
    return e @ norms[2](v + model.ffn(norms[1](v)))


@pytest.mark.parametrize("width", [2, 4])
def test_scores_loss_and_gradients(width, device):
    case = Case("SHARE", device, max_window=width)
    case.check(reference_scores(case.model, clicks, width) for clicks in case.prefixes)
