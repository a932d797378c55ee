import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from recbole_stchgat import Recommender, UserError, run
from recbole_stchgat.evaluation.evaluator import Evaluator, network_alone
from recbole_stchgat.storage import files
from recbole_stchgat.storage.prepared import read_split
from recbole_stchgat.storage.ranks import read_ranks
from recbole_stchgat.training import output
from recbole_stchgat.training.trainer import Trainer
from tests.support import QUICK, flags, model_class, stchgat

ROOT = Path(__file__).parents[2]
FIGURES = ("valid", "valid_network", "test", "test_network", "best_epoch")


@pytest.fixture
def settings(shop):
    return QUICK | {"data_path": shop}


def figures(result):
    return {name: result[name] for name in FIGURES}


def test_the_result_file(trained):
    folder, result = trained
    assert json.loads((folder / "result.json").read_text()) == result
    assert {path.name for path in folder.iterdir()} == {
        "model",
        "ranks",
        "result.json",
        "settings.yaml",
    }
    names = {f"{metric}@{k}" for metric in ("hit", "mrr", "ndcg") for k in (10, 20)}
    assert set(result["valid"]) == set(result["test"]) == set(result["test_network"]) == names
    assert result["test"]["mrr@20"] > result["test_network"]["mrr@20"] > 0.2
    assert (result["model"], result["dataset"], result["items"]) == ("STCHGAT", "shop", 150)
    assert set(result["prefixes"]) == {"train", "valid", "test"}
    seconds = result["seconds"]
    assert seconds["total"] > seconds["prepare"] + sum(seconds["epochs"]) + seconds["evaluate"]


def test_the_stored_settings_repeat_the_run_and_another_seed_does_not(trained):
    folder, result = trained
    assert figures(run("shop", config_files=[folder / "settings.yaml"])) == figures(result)
    other = run("shop", config_files=[folder / "settings.yaml"], config_dict={"seed": 7})
    assert other["test"] != result["test"]
    # Nothing but the two runs was written to the working folder.
    assert sorted(map(str, Path().glob("*/*"))) == ["runs/shop-STCHGAT", "runs/shop-STCHGAT-2"]
    assert os.listdir() == ["runs"]


@pytest.mark.parametrize("epochs_done", [1, 2, 3, 4])
def test_a_stopped_run_resumes_to_the_same_result(
    epochs_done, trained, settings, monkeypatch, capsys
):
    """Two epochs choose and two refit. After the fourth, it is stopped as it stores the result."""
    epochs, train_epoch = [], Trainer._train_epoch

    def stop_when_due():
        if len(epochs) == epochs_done:
            raise KeyboardInterrupt

    def counted(*arguments, **options):
        loss = train_epoch(*arguments, **options)
        stop_when_due()
        epochs.append(loss)
        return loss

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_train_epoch", counted)
        patch.setattr(output, "finish", lambda *_: stop_when_due())
        assert stchgat("train", "--dataset", "shop", *flags(settings)) == 130
        assert "repeat the command" in capsys.readouterr().err

    assert stchgat("train", "--dataset", "shop", *flags(settings)) == 0
    assert capsys.readouterr().err.count(": loss ") == 4 - epochs_done
    result = json.loads(Path("runs/shop-STCHGAT/result.json").read_text())
    assert figures(result) == figures(trained[1])


def command(settings, *launcher):
    script = ROOT / "run_recbole_stchgat.py"
    options = ["--dataset=shop", "--output=out", "--threads=1", *flags(settings)]
    return [sys.executable, *launcher, script, *options]


def test_a_killed_process_resumes_only_with_its_own_settings(trained, settings):
    with subprocess.Popen(command(settings), stderr=subprocess.DEVNULL) as process:
        while not Path("out/unfinished/validation.pt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    with pytest.raises(UserError, match="differs in gamma"):
        run("shop", config_dict=settings | {"gamma": 2}, output="out")
    assert figures(run("shop", config_dict=settings, output="out")) == figures(trained[1])


def test_two_processes_train_together(trained, settings):
    launcher = "-m torch.distributed.run --nproc_per_node=2 --rdzv-backend=c10d".split()
    launcher += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    both = command(settings | {"eval_batch_size": 50, "use_gpu": False}, *launcher)
    done = subprocess.run(both, capture_output=True, text=True, env=loopback, timeout=200)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Saved in") == 1
    assert sorted(os.listdir("out")) == ["model", "ranks", "result.json", "settings.yaml"]
    result = json.loads(Path("out/result.json").read_text())
    # On these 495 prefixes, two seeds differ by about 0.016.
    assert result["test"]["mrr@20"] == pytest.approx(trained[1]["test"]["mrr@20"], abs=0.05)

    # One process, scoring each prefix once with the saved model, gets the same figures.
    alone = [sys.executable, "-m", "recbole_stchgat", "evaluate", "out", "--json", "--log"]
    again = json.loads(subprocess.check_output([*alone, settings["data_path"] / "shop.csv"]))
    assert (again["test"], again["prefixes"]) == (result["test"], result["prefixes"]["test"])

    # And the stored ranks are in the order of the prefixes.
    scorer, split = (
        Recommender.load("out").pipeline.scorer,
        read_split(settings["data_path"] / "shop"),
    )
    rows = scorer.dataset.later(split.test, len(scorer.dataset.history))
    expected = Evaluator(scorer, rows).ranks({"network": network_alone}, "")
    stored = read_ranks(Path("out/ranks"))
    assert stored.ranks["network"].tolist() == expected.ranks["network"].tolist()
    assert stored.coverage["network"] == expected.coverage["network"]


def test_a_finished_folder_is_replaced_only_on_request(settings):
    settings |= {"epochs": 1, "rerank": False}
    run("shop", config_dict=settings, output="out", stage="valid")
    with pytest.raises(UserError, match=r"finished run.*overwrite=True"):
        run("shop", config_dict=settings, output="out")
    run("shop", config_dict=settings | {"seed": 3}, output="out", stage="valid", overwrite=True)
    assert yaml.safe_load(Path("out/settings.yaml").read_text())["seed"] == 3


@pytest.mark.parametrize("file", ["model/net.py", "unfinished/draft.txt", "settings.yaml"])
def test_a_users_own_files_are_not_replaced(file, settings):
    (Path("out") / file).parent.mkdir(parents=True)
    (Path("out") / file).touch()
    with pytest.raises(UserError, match="would replace"):
        run("shop", config_dict=settings, output="out")


def test_a_run_that_never_got_going_does_not_block_its_correction(shop):
    settings = {"data_path": shop, "epochs": 1, "hidden_size": 8, "min_steps_per_epoch": 1}
    Path("out").mkdir()
    for folder in ("out", "out/in/it", "new/../out/it"):
        with pytest.raises(UserError, match="SASRec refuses its settings"):
            run("shop", "SASRec", config_dict=settings | {"n_heads": 3}, output=folder)
        assert not any(Path("out").iterdir())
    assert run("shop", config_dict=QUICK | {"data_path": shop}, output="out", stage="valid")


def test_a_refused_overwrite_keeps_the_stopped_run(shop):
    Path("out/unfinished").mkdir(parents=True)
    Path("out/unfinished/validation.pt").write_text("an hour's work")
    given = ["train", "-d", "shop", f"--data_path={shop}", "--output", "out", "--overwrite"]
    assert stchgat(*given, "-m", "HIDE", "--intents=3") == 2
    assert Path("out/unfinished/validation.pt").read_text() == "an hour's work"
    assert stchgat(*given, "-m", "Pop") == 0
    assert not list(Path("out").rglob("*.pt"))


@pytest.mark.parametrize(
    ("model", "setting"),
    [("SASRec", "hidden_act=gleu"), ("GCSAN", "weight=3"), ("NARM", "dropout_probs=[0.2]")],
)
def test_a_value_that_only_the_model_can_judge_is_named(model, setting, shop, capsys):
    assert stchgat("train", "-d", "shop", "-m", model, f"--data_path={shop}", f"--{setting}") == 2
    assert f"Check {setting}." in capsys.readouterr().err
    assert not Path("runs").exists()


def test_a_fault_under_default_settings_keeps_its_traceback(shop, monkeypatch):
    monkeypatch.setattr(model_class("STAMP"), "calculate_loss", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run("shop", "STAMP", config_dict={"data_path": shop})


def test_a_full_disk(settings, monkeypatch):
    def full_after_an_epoch(_):
        if Path("out/unfinished/validation.pt").exists():
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.os, "fsync", full_after_an_epoch)
    with pytest.raises(UserError, match=r"validation\.pt: No space left"):
        run("shop", config_dict=settings, output="out")
    assert sorted(os.listdir("out/unfinished")) == ["run.json", "validation.pt"]


def test_a_loss_that_turns_nan_stops_the_run(settings):
    diverging = {"learning_rate": 1e20, "cosine_scale": None}
    with pytest.raises(UserError, match=r"loss became NaN.*learning_rate"):
        run("shop", config_dict=settings | diverging)


def test_the_paper_preset_scores_test_with_the_network_that_validation_chose(shop):
    small = {"data_path": shop, "epochs": 1, "embedding_size": 16, "learning_rate": 0.02}
    result = run("shop", preset="paper", config_dict=small)
    assert result["test"] == result["test_network"]
    assert result["seconds"]["epochs"] == [result["curve"][0]["seconds"]]
    assert result["test"]["hit@20"] > 0.5


def test_the_default_job_needs_no_arguments_and_no_network(capsys):
    assert stchgat("train", "--epochs=1", "--embedding_size=64", "--refit=false") == 0
    assert "STCHGAT on ml-100k" in capsys.readouterr().out
    assert json.loads(Path("runs/ml-100k-STCHGAT/result.json").read_text())["test"]["hit@20"] > 0.1


@pytest.mark.parametrize(("given", "used"), [({}, 32), ({"train_batch_size": 1024}, 1024)])
def test_the_batch_size_is_the_one_given_and_the_one_recorded(given, used, shop, monkeypatch):
    sizes, loss = [], model_class("STAMP").calculate_loss
    monkeypatch.setattr(
        model_class("STAMP"),
        "calculate_loss",
        lambda m, rows: sizes.append(len(rows)) or loss(m, rows),
    )
    settings = {"data_path": shop, "epochs": 1, "embedding_size": 8} | given
    run("shop", "STAMP", config_dict=settings, output="out", stage="valid")
    assert 0.85 * used < max(sizes) <= used
    assert yaml.safe_load(Path("out/settings.yaml").read_text())["train_batch_size"] == used


def test_tensorboard_gets_the_curve_on_request(shop, trained):
    assert not (trained[0] / "tensorboard").exists()
    settings = QUICK | {"data_path": shop, "tensorboard": True, "rerank": False}
    curve = run("shop", config_dict=settings, output="out", stage="valid")["curve"]
    board = EventAccumulator("out/tensorboard/validation").Reload()
    drawn = {name: [point.value for point in board.Scalars(name)] for name in ("loss", "hit@20")}
    assert drawn["loss"] == pytest.approx([epoch["loss"] for epoch in curve])
    assert drawn["hit@20"] == pytest.approx([epoch["valid"]["hit@20"] for epoch in curve])
