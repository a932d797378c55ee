import numpy as np
import pytest
import torch

from recbole_stchgat import UserError
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.models.layers.ops import unit
from recbole_stchgat.training.optimiser import RowwiseRMSprop
from tests.support import (
    TAKE_RECIPE,
    gather_settings,
    make_dataset,
    make_model,
    model_class,
    random_sessions,
)


@pytest.mark.parametrize(
    "name", [name for name in TAKE_RECIPE if model_class(name).__module__.startswith("recbole.")]
)
@torch.no_grad()
def test_the_network_is_recboles_own_on_a_padded_batch(name, device):
    dataset = make_dataset(
        random_sessions(9, 30, longest=25),
        30,
        name,
        None,
        device,
        recipe=True,
        eras=0,
        successor_items=0,
    )
    model, interaction = make_model(dataset, noise=0.05).eval(), dataset[:]
    table = unit(model.items.embedding.weight)
    stock = model_class(name)(dataset.config, dataset).to(device).eval()
    padded = torch.cat([torch.zeros_like(table[:1]), table[1:]])
    stock.load_state_dict(model.network.state_dict() | {"item_embedding.weight": padded})

    inputs = [interaction[field].to(device) for field in ("item_id_list", "item_length")]
    expected = (
        model.recipe.cosine_scale * unit(stock(*inputs[: 1 if name == "CORE" else 2])) @ table.T
    )
    torch.testing.assert_close(model.full_sort_predict(interaction), expected, atol=1e-4, rtol=1e-4)


def test_a_baseline_is_stock_unless_asked():
    stock = gather_settings("STAMP")
    assert not (stock["recipe"] or stock["rerank"] or "negatives" in stock)
    assert type(make_model(make_dataset(random_sessions(5, 9), 9, "STAMP")).network) is model_class(
        "STAMP"
    )


def test_the_recipe_is_the_one_that_our_model_has():
    ours, theirs = (
        gather_settings("STCHGAT"),
        gather_settings("STAMP", overrides={"recipe": "true"}),
    )
    assert {key for key in theirs.keys() & ours.keys() if theirs[key] != ours[key]} == {"rerank"}


def test_a_network_with_its_own_dropout_does_not_get_ours_too():
    assert gather_settings("GRU4Rec", overrides={"recipe": True})["input_dropout"] == 0


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("FPMC", {"recipe": True}, "cannot take the recipe"),
        ("STCHGAT", {"recipe": False}, "preset=.paper"),
        ("STAMP", {"negatives": 5}, "Add `recipe=True`"),
    ],
)
def test_refusals(model, settings, message):
    with pytest.raises(UserError, match=message):
        gather_settings(model, overrides=settings)


def test_a_table_that_is_read_twice_moves_as_with_a_dense_gradient():
    tables = [
        torch.nn.Embedding.from_pretrained(torch.eye(4), False, sparse=s) for s in (False, True)
    ]
    for table in tables:
        (table(torch.tensor([1, 3])).sum() + table(torch.tensor([1, 2]))[:, 0].sum()).backward()
        RowwiseRMSprop(table.weight, lr=0.1).step()
    torch.testing.assert_close(tables[0].weight, tables[1].weight)


def test_pop_counts_every_click():
    dataset = make_dataset(Sessions.from_lists([[1, 1, 1, 1], [2, 3], [3, 1]]), 5, "Pop")
    scores = make_model(dataset).full_sort_predict(dataset[np.arange(2)])
    torch.testing.assert_close(scores, torch.tensor([[0, 5, 1, 2, 0]] * 2) / 5)
