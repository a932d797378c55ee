"""The fast path against the literal reference."""

import numpy as np
import pytest
import torch

from recbole_stchgat.models.layers.ops import dropout
from tests.models.reference import Reference
from tests.support import make_dataset, make_model, random_sessions

ITEMS, SIZE, LIMIT = 14, 6, 5
SMALL = {
    "embedding_size": SIZE,
    "MAX_ITEM_LIST_LENGTH": LIMIT,
    "category_count": 3,
    "category_top_items": 2,
    "neighbours": 4,
}
RECIPE = SMALL | {"negatives": 6, "cosine_scale": 4.0, "topic_sessions": 3, "successor_items": 7}
CASES = {
    "recipe": (None, RECIPE),
    "paper": ("paper", SMALL),
    "paper, two temporal layers": ("paper", SMALL | {"temporal_layers": 2, "spatial_layers": 2}),
    **{
        f"{key}={value}": (None, RECIPE | {key: value})
        for key, value in [
            ("use_spatial", False),
            ("use_temporal", False),
            ("use_categories", False),
            ("use_contrastive", False),
            ("use_adaptive_weight", False),
            ("negatives", None),
            ("cosine_scale", None),
            ("neighbour_vectors", "attention"),
            ("last_click_query", False),
            ("use_dwell", True),
            ("eras", 0),
            ("successor_items", 0),
            ("input_dropout", 0.0),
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
    rows = [(items[:n], at[:n], items[n]) for items, at in past for n in range(1, len(items))]
    chosen = np.arange(0, len(rows), 3)
    return model, Reference(model, past), dataset[chosen], [rows[n] for n in chosen]


def test_the_rows_cover_the_hard_cases(case):
    prefixes = [clicks for clicks, _, _ in case[3]]
    assert any(len(clicks) == 1 for clicks in prefixes)
    assert any(len(clicks) > LIMIT for clicks in prefixes)
    assert any(len(set(clicks[-LIMIT:])) < len(clicks[-LIMIT:]) for clicks in prefixes)


@torch.no_grad()
def test_scores(case):
    model, reference, interaction, rows = case
    expected = torch.stack(
        [torch.stack(list(reference.forward(clicks, at)[0].values())) for clicks, at, _ in rows]
    )
    torch.testing.assert_close(model.eval().full_sort_predict(interaction)[:, 1:], expected)
    own = torch.stack([expected[n, target - 1] for n, (_, _, target) in enumerate(rows)])
    torch.testing.assert_close(model.predict(interaction), own)


def test_loss_and_gradients(case, device):
    model, reference, interaction, rows = case
    torch.manual_seed(1)
    loss = model.train().calculate_loss(interaction)

    torch.manual_seed(1)  # the same draws, in the order in which the model makes them
    negatives = model.sampler and model.sampler()
    nodes = sum(len(set(clicks[-LIMIT:])) for clicks, _, _ in rows)
    ones = torch.ones(nodes, SIZE, dtype=torch.float64, device=device)
    masks = iter(dropout(ones, model.recipe.input_dropout))
    shuffles = [torch.randperm(size, device=device) for size in (len(rows), SIZE)]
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
