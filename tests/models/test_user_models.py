import sys
from pathlib import Path

import pytest

from recbole_stchgat import Recommender, UserError, run
from tests.support import code_blocks, stchgat

SMALL = ["--epochs=1", "--embedding_size=8", "--min_steps_per_epoch=5", "--stage", "valid"]


@pytest.fixture
def mine(monkeypatch):
    """The model in the docs."""
    Path("mine.py").write_text(code_blocks("baselines.md", "python")[0])
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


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
    with pytest.raises(UserError, match="needs a method `calculate_loss`"):
        run("shop", "mine.MeanOfClicks", config_dict={"data_path": shop, "last_weight": 1})


def test_a_subclass_inherits_settings_and_is_not_taken_for_its_parent(shop):
    from recbole_stchgat.models.registry import model_class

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
