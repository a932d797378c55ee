import json
from pathlib import Path

import pytest
from recbole.trainer import HyperTuning

from recbole_stchgat import UserError, run, tune
from recbole_stchgat.experiments.entries import Experiment
from recbole_stchgat.experiments.objective import as_objective
from recbole_stchgat.experiments.plan import ALGORITHMS, Plan
from recbole_stchgat.experiments.search import Search
from recbole_stchgat.experiments.space import Dimension, read_space
from tests.experiments.test_compare import records, results
from tests.support import TRAINABLE, code_blocks, model_class, stchgat


def search(space, algorithm, count, seed=0):
    points = []

    def objective(point, _):
        points.append(tuple(point.values()))
        return as_objective("model", {"m": 1 / (1 + abs(points[-1][0] - 0.3))}, "m")

    Search(objective, space, algorithm, count, seed).run()
    return points


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_search_covers_a_grid_and_repeats_no_point(algorithm):
    space = {"a": Dimension("quniform", (1, 5, 1)), "b": Dimension("choice", ["x", None, 2])}
    points = search(space, algorithm, 15)
    assert len(points) == 15 and set(points) == {
        (a, b) for a in range(1, 6) for b in ("x", None, 2)
    }
    assert {type(a) for a, _ in points} == {int}


@pytest.mark.parametrize("algorithm", ["bayes", "random"])
def test_a_longer_search_begins_as_a_shorter_one_with_its_seed(algorithm):
    space = {"a": Dimension("uniform", (0, 1))}
    assert search(space, algorithm, 12)[:8] == search(space, algorithm, 8)
    assert search(space, algorithm, 8) != search(space, algorithm, 8, seed=1)


def test_the_bayesian_search_learns():
    def error(algorithm):
        runs = (search({"a": Dimension("uniform", (0, 9))}, algorithm, 25, s) for s in range(4))
        return sum(abs(a - 0.3) for points in runs for (a,) in points[10:])

    assert error("bayes") < 0.7 * error("random")


def test_a_params_file_means_what_it_does_to_recbole():
    lines = [
        "a choice [1, 'x', None, [2,3]]",
        "b uniform 0,1",
        "c quniform 1,9,2",
        "d loguniform -8,0",
    ]
    Path("p").write_text("\n".join(lines))
    ours = Search(None, read_space(Path("p")), "random", 1, 0).space
    theirs = HyperTuning(None, params_file="p", algo="random").space
    assert {k: str(v) for k, v in ours.items()} == {k: str(v) for k, v in theirs.items()}


def test_a_params_file_as_typed_by_hand():
    Path("p").write_bytes(b"\xef\xbb\xbf# mine\r\n\r\na\tChoice  [true, ~, adam]  # three\r\n")
    assert read_space(Path("p")) == {"a": Dimension("choice", [True, None, "adam"])}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("epochs choice [open('made', 'w')]", "Line 1 of p"),
        ("epochs [1, 2]", "one of choice"),
        ("epoch choice [1, 2]", "Did you mean 'epochs'"),
        ("epochs uniform 1,5", "whole number"),
        ("learning_rate loguniform 0.0001,0.01", "natural logarithms"),
        ("learning_rate uniform 0.1", "LOW,HIGH"),
        ("learning_rate uniform 0.1,0.2", "exhaustive search cannot cover"),
        ("valid_share choice [0.1, 0.2]", "could not be compared"),
        ("", "lists no setting"),
    ],
)
def test_a_bad_space_is_refused(line, message):
    Path("p").write_text(line)
    with pytest.raises(UserError, match=message):
        Plan.checked(
            Experiment("ml-100k", "test", None, {}).run_of("STAMP", {}), Path("p"), "exhaustive", 5
        )
    assert not Path("made").exists()


@pytest.mark.parametrize("model", sorted(set(TRAINABLE) - {"Pop"}))
def test_every_model_has_a_default_space(model):
    assert (
        Plan.checked(
            Experiment("ml-100k", "test", None, {}).run_of(model, {}), None, "bayes", 5
        ).trials
        == 5
    )


def test_it_survives_a_failure_resumes_and_scores_test_once(shop):
    Path("p").write_text("learning_rate choice [1e30, 1e-7, 0.02]")
    command = [
        "tune",
        "--dataset",
        "shop",
        "--model",
        "STAMP",
        "--params_file",
        "p",
        "--output",
        "out",
    ]
    command += ["--algo", "exhaustive", f"--data_path={shop}", "--epochs=1", "--embedding_size=8"]
    command += ["--threads=1", "--min_steps_per_epoch=30"]
    assert stchgat(*command, "--max_evals", 2, "--stage", "valid") == 0
    before = results(Path("out"))
    assert stchgat(*command) == 0
    assert before.items() < results(Path("out")).items()

    trials = records(Path("out/trials.csv"))
    assert [trial["winner"] for trial in trials] == ["False", "False", "True"]
    assert "NaN" in trials[0]["failure"]
    (tested,) = [r for r in map(json.loads, results(Path("out")).values()) if r["test"]]
    again = run("shop", "STAMP", config_files=["out/best.yaml"], config_dict={"data_path": shop})
    assert again["test"] == tested["test"]
    assert Path("out/tuning.html").read_text().count("<img") == 2


def test_the_objective_function_in_the_script_of_the_docs(shop):
    Path("fixed.yaml").write_text(f"{{model: STAN, dataset: shop, data_path: {shop}}}")
    Path("space.hyper").write_text("nearest_sessions quniform 1,50,1")
    scope = {}
    exec(code_blocks("experiments.md", "python")[0].replace("max_evals=20", "max_evals=2"), scope)
    assert scope["tuning"].best_score > 0.1
    assert sorted(path.name for path in Path().iterdir()) == ["fixed.yaml", "space.hyper"]


def plan_for(model, lines=None, has_times=True, **settings):
    if lines:
        Path("p").write_text(lines)
    spec = Experiment("ml-100k", "test", None, settings).run_of(model, {})
    return Plan.checked(spec, lines and Path("p"), "bayes", 5, has_times)


def test_the_default_space_leaves_out_what_has_no_effect():
    whole = plan_for("STCHGAT").space.keys()
    ablated = plan_for("STCHGAT", use_spatial=False, use_adaptive_weight=False).space
    assert whole - ablated.keys() == {"max_window", "contrastive_weight", "gamma"}
    untimed = plan_for("STAN", has_times=False).space
    assert plan_for("STAN").space.keys() - untimed.keys() == {"session_decay_days"}
    with pytest.raises(UserError, match="Pop has nothing to tune"):
        plan_for("Pop")


@pytest.mark.parametrize(
    ("model", "line", "settings", "reason"),
    [
        ("STCHGAT", "gamma choice [0, 1]", {"use_adaptive_weight": False}, "weight is false"),
        ("STAMP", "rerank_candidates choice [5, 9]", {}, "rerank is false"),
        ("STAMP", "eval_batch_size choice [5, 9]", {}, "does not change"),
        ("GCSAN", "reg_weight choice [0.1, 1]", {"recipe": True}, "the recipe replaces"),
        ("STAN", "learning_rate choice [0.1, 1]", {}, "no weights"),
    ],
)
def test_a_given_space_may_not_have_it_either(model, line, settings, reason):
    with pytest.raises(UserError, match=f"has no effect, since .*{reason}"):
        plan_for(model, line, **settings)


def test_a_setting_may_be_searched_together_with_its_switch():
    lines = "rerank choice [true, false]\nrerank_candidates choice [5, 9]"
    assert plan_for("STAMP", lines).trials == 4


@pytest.mark.parametrize(
    ("line", "message"),
    [("spare choice [1, 2]", "never read spare"), ("ignored choice [1, 2]", "no winner")],
)
def test_no_winner_is_named_among_trials_that_cannot_differ(line, message, shop):
    class Idle(model_class("Pop")):
        def __init__(self, config, dataset):
            super().__init__(config, dataset)
            self.ignored = config["ignored"]

    Path("p").write_text(line)
    with pytest.raises(UserError, match=message):
        tune("shop", Idle, output="out", params_file="p", config_dict={"data_path": shop})
    assert not Path("out/best.yaml").exists()
