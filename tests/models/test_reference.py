"""The fast path against the literal reference."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from recbole_stchgat.models.layers.ops import dropout
from tests.models.reference import Reference, Row
from tests.support import make_dataset, make_model, random_sessions

ITEMS, SIZE, LIMIT = 14, 6, 5
SMALL = {
    "embedding_size": SIZE,
    "MAX_ITEM_LIST_LENGTH": LIMIT,
    "category_count": 3,
    "category_top_items": 2,
    "neighbours": 4,
}
RECIPE = SMALL | {
    "negatives": 6,
    "hard_negatives": 2,
    "cosine_scale": 4.0,
    "topic_sessions": 3,
    "successor_items": 7,
    "gate_size": 4,
}
CASES = {
    "recipe": (None, RECIPE),
    "paper": ("paper", SMALL),
    "paper, two temporal layers": ("paper", SMALL | {"temporal_layers": 2, "spatial_layers": 2}),
    "paper, causal": ("paper", SMALL | {"causal": True, "temporal_layers": 2}),
    "recipe, not causal": (None, RECIPE | {"causal": False, "use_dwell": True}),
    "release 0.1": (None, RECIPE | {"causal": False, "reversed_share": 0.0, "gate_size": None}),
    **{
        f"{key}={value}": (None, RECIPE | {key: value})
        for key, value in [
            ("use_spatial", False),
            ("use_temporal", False),
            ("use_categories", False),
            ("use_contrastive", False),
            ("use_adaptive_weight", False),
            ("negatives", None),
            ("hard_negatives", 0),
            ("cosine_scale", None),
            ("neighbour_vectors", "attention"),
            ("last_click_query", False),
            ("use_dwell", True),
            ("eras", 0),
            ("successor_items", 0),
            ("input_dropout", 0.0),
            ("reversed_share", 0.0),
            ("spatial_layers", 2),
            ("temporal_layers", 2),
            ("max_window", 1),
            ("max_window", 3),
        ]
    },
    "paper, plain cross-entropy": ("paper", SMALL | {"use_adaptive_weight": False}),
}


@pytest.fixture(params=CASES)
def case(request, device):
    preset, settings = CASES[request.param]
    sessions = random_sessions(12, ITEMS, seed=3)
    dataset = make_dataset(sessions, ITEMS, preset=preset, device=device, **settings)
    model = make_model(dataset).double()
    times = np.split(sessions.times, sessions.offsets[1:-1])
    past = list(zip(sessions.clicks.tolist(), times, strict=True))
    both_ways = model.recipe.reversed_share > 0
    rows = [
        Row(items[:n][-LIMIT:], at[:n][-LIMIT:], at[0], both_ways and number % 3 == 1, items[n])
        for number, (items, at) in enumerate(past)
        for n in range(1, len(items))
    ]
    chosen = np.flatnonzero(np.arange(len(rows)) % 8 < 3)  # some follow one another, some do not
    rows = [rows[n] for n in chosen]
    batch = replace(dataset.batch(chosen), backwards=np.array([row.backwards for row in rows]))
    return model, Reference(model, past), dataset.interaction(batch), rows


def test_the_rows_cover_the_hard_cases(case):
    model, reference, _, rows = case
    assert any(len(row.clicks) == 1 for row in rows)
    assert any(row.times[0] > row.began for row in rows)  # cut to the limit
    assert any(len(set(row.clicks)) < len(row.clicks) for row in rows)
    assert any(row.backwards for row in rows) == (model.recipe.reversed_share > 0)
    assert max(map(len, reference.passes(rows))) == (3 if model.settings.causal else 1)


@torch.no_grad()
def test_scores(case):
    model, reference, interaction, rows = case
    expected = torch.stack([torch.stack(list(reference.forward(row)[0].values())) for row in rows])
    torch.testing.assert_close(model.eval().full_sort_predict(interaction)[:, 1:], expected)
    own = torch.stack([expected[n, row.target - 1] for n, row in enumerate(rows)])
    torch.testing.assert_close(model.predict(interaction), own)


def test_loss_and_gradients(case, device):
    model, reference, interaction, rows = case
    torch.manual_seed(1)
    loss = model.train().calculate_loss(interaction)

    torch.manual_seed(1)  # the same draws, in the order in which the model makes them
    negatives = model.sampler and model.sampler()
    passes = reference.passes(rows)
    nodes = sum(len(set(reference.nodes(group[-1].clicks))) for group in passes)
    ones = torch.ones(nodes, SIZE, dtype=torch.float64, device=device)
    masks = iter(dropout(ones, model.recipe.input_dropout))
    shuffles = [torch.randperm(size, device=device) for size in (len(passes), SIZE)]
    expected = reference.loss(rows, negatives, masks, shuffles)

    torch.testing.assert_close(loss, expected)
    names, weights = zip(*model.named_parameters(), strict=True)
    fast, slow = (
        dict(zip(names, torch.autograd.grad(x, weights), strict=True)) for x in (loss, expected)
    )
    torch.testing.assert_close(fast, slow)
    assert (
        all(gradient.abs().sum() > 0 for gradient in fast.values())
        or model.settings.max_window == 1
    )
