import sys
from pathlib import Path

import pytest
import torch

from recbole_stchgat import Recommender, UserError, run
from recbole_stchgat.models.registry import find_model
from tests.support import (
    code_blocks,
    gather_settings,
    make_dataset,
    make_model,
    model_class,
    random_sessions,
    stchgat,
)

SMALL = ["--epochs=1", "--embedding_size=8", "--min_steps_per_epoch=5", "--stage", "valid"]


@pytest.fixture
def mine(own_modules):
    """The models in the docs."""
    Path("mine.py").write_text("\n".join(code_blocks("baselines.md", "python")))


@pytest.mark.parametrize("name", ["mine.py:MeanOfClicks", "mine.MeanOfClicks"])
@pytest.mark.parametrize("recipe", [False, True])
def test_it_trains_and_recommends(mine, shop, capsys, name, recipe):
    given = ["--model", name, f"--recipe={recipe}", "--last_weight=2", f"--data_path={shop}"]
    assert stchgat("train", "--dataset", "shop", "--output", "out", *given, *SMALL) == 0
    assert stchgat("recommend", "out", "--model", name, "--items", "p1", "-k", 3) == 0
    assert len(Recommender.load("out", model=name).recommend(["p1"], 3)) == 3

    del sys.modules["mine"]
    with pytest.raises(UserError, match="only if you name it"):
        Recommender.load("out")
    assert "mine" not in sys.modules


def test_a_model_with_weights_needs_a_loss(mine, shop):
    Path("mine.py").write_text(Path("mine.py").read_text().replace("calculate_loss", "loss"))
    with pytest.raises(UserError, match="needs a method calculate_loss"):
        run("shop", "mine.MeanOfClicks", config_dict={"data_path": shop, "last_weight": 1})


def test_a_subclass_inherits_settings_and_is_not_taken_for_its_parent(shop):
    class STAMP(model_class("STAMP")):
        def calculate_loss(self, interaction):
            return 0 * super().calculate_loss(interaction)

    settings = {"epochs": 1, "embedding_size": 8, "data_path": shop}
    assert run("shop", STAMP, config_dict=settings, stage="valid")["curve"][0]["loss"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "mine.py:Other"], "Cannot import"),
        (["--model", "nowhere.Model"], "Cannot import"),
        (["--model", "mine.nn"], "subclass of RecBole's SequentialRecommender"),
        (["--model", "mine.MeanOfClicks", "--epoch=1"], "Did you mean 'epochs'"),
        (["--model", "mine.MeanOfClicks"], "settings that have no value: last_weight"),
    ],
)
def test_mistakes(mine, shop, capsys, arguments, message):
    assert stchgat("train", "--dataset", "shop", f"--data_path={shop}", *arguments) == 2
    assert message in capsys.readouterr().err


QUICKLY = {"epochs": 1, "embedding_size": 8, "last_weight": 1, "min_steps_per_epoch": 5}


def test_the_recipe_refuses_to_drop_a_loss_or_score_term_unasked(mine, shop):
    plain = find_model("mine.MeanOfClicks").model_class
    settings = QUICKLY | {"data_path": shop, "recipe": True}

    class Regularised(plain):
        def calculate_loss(self, interaction):
            return super().calculate_loss(interaction) + 1e-5 * self.item_embedding.weight.norm()

    class Biased(plain):
        def __init__(self, config, dataset):
            super().__init__(config, dataset)
            self.bias = torch.nn.Parameter(torch.zeros(self.n_items))

        def full_sort_predict(self, interaction):
            return super().full_sort_predict(interaction) + self.bias

    class Unchanged(model_class("GCSAN")):
        def calculate_loss(self, interaction):
            return super().calculate_loss(interaction)

    with pytest.raises(UserError, match=r"Regularised.calculate_loss.*extra_loss"):
        run("shop", Regularised, config_dict=settings)
    with pytest.raises(UserError, match=r"Biased.full_sort_predict.*extra_scores"):
        run("shop", Biased, config_dict=settings)
    Regularised.extra_loss = lambda *_: 0
    for model in (Regularised, Unchanged):
        assert run("shop", model, config_dict=settings, stage="valid")["best_epoch"] == 1


@pytest.mark.parametrize("negatives", [None, 11])
def test_extra_terms_reach_the_scores_the_loss_and_its_gradient(mine, negatives):
    """With 11 negatives out of 11 items, the sampled softmax is exact."""
    settings = QUICKLY | {"recipe": True, "penalty": 0.5, "negatives": negatives}
    dataset = make_dataset(random_sessions(9, 12), 12, "mine.WithRepeats", **settings)
    model, rows = make_model(dataset).eval(), dataset[:]
    network, scores = model.network, model.full_sort_predict(rows)
    expected = torch.nn.functional.cross_entropy(scores[:, 1:], rows["item_id"] - 1)
    expected = expected + 0.5 * network.repeat_bonus**2
    loss = model.calculate_loss(rows)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(x, network.repeat_bonus) for x in (loss, expected))
    )

    network.repeat_bonus.data += 3
    is_own = torch.nn.functional.one_hot(rows["item_id_list"], 12).amax(1)
    torch.testing.assert_close(model.full_sort_predict(rows), scores + 3 * is_own)


def test_the_table_and_the_tokens_can_be_read_under_the_recipe(mine, shop):
    class Pinned(find_model("mine.MeanOfClicks").model_class):
        def __init__(self, config, dataset):
            super().__init__(config, dataset)
            self.pinned = dataset.token2id(self.ITEM_ID, "p7")
            assert dataset.id2token(self.ITEM_ID, [self.pinned]).tolist() == ["p7"]

        def forward(self, item_seq, item_seq_len):
            pinned = self.item_embedding.weight[self.pinned]
            return 1e-3 * super().forward(item_seq, item_seq_len) + pinned

    settings = QUICKLY | {"data_path": shop, "recipe": True, "negatives": 20, "eras": 0}
    run("shop", Pinned, config_dict=settings, output="out", stage="valid")
    assert Recommender.load("out", model=Pinned).recommend(["p90"], 1)[0][0] == "p7"


def test_its_settings_have_no_other_models_limits(mine):
    given = {"hops": 3, "gamma": 50, "n_layers": 0, "click_weights": "flat"}
    assert given.items() <= gather_settings("mine.MeanOfClicks", overrides=given).items()
