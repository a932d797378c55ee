import json
from pathlib import Path

import pandas as pd
import pytest

from recbole_stchgat import Recommender
from tests.support import START, stchgat


def test_one_session(trained, capsys):
    Path("deny.txt").write_text("\ufeffp12\r\n\r\n")
    options = ["-k", 3, "--deny", "deny.txt", "--explain"]
    assert stchgat("recommend", trained[0], "--items", "gone", "p10", *options) == 0
    out, err = capsys.readouterr()
    expected = Recommender.load(trained[0]).recommend(["gone", "p10"], 3, deny=["p12"])
    assert out.splitlines()[::4] == [f"{item}\t{score:.4f}" for item, score in expected]
    assert out.count("clicks: p10 +") == out.count("signals: ") == out.count("sources: ") == 3
    assert "never met 1 clicked item: gone" in err


@pytest.mark.parametrize("file", ["out.csv", "out.parquet"])
def test_a_log_of_sessions(file, trained):
    Path("log.csv").write_text("session;item\n-007;gone\n=1+1;p10\n=1+1;p12\n")
    command = ["recommend", trained[0], "--sessions", "log.csv", "-k", 2, "--output", file]
    assert stchgat(*command) == 0
    is_csv = file.endswith(".csv")
    table = pd.read_csv(file, dtype={"session": str}) if is_csv else pd.read_parquet(file)
    popular, known = Recommender.load(trained[0]).recommend_many([["gone"], ["p10", "p12"]], 2)
    assert table["session"].tolist() == ["-007"] * 2 + ["'=1+1" if is_csv else "=1+1"] * 2
    assert table["source"].tolist() == ["popular"] * 2 + ["model"] * 2
    assert table["item"].tolist() == [item for item, _ in popular + known]
    assert table["score"].tolist() == pytest.approx([s for _, s in popular + known], abs=1e-5)
    assert stchgat(*command) == 2  # the file exists now


def test_evaluate_scores_only_what_is_newer_than_the_model(trained, shop, capsys):
    assert stchgat("evaluate", trained[0], "--log", shop / "shop.csv", "--json") == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["test"] == trained[1]["test"]
    assert "Left out" in err

    Path("new.csv").write_text(f"session,item,time\ns,p1,{START + 9e6}\ns,new,{START + 9e6}\n")
    assert stchgat("evaluate", trained[0], "--log", "new.csv") == 0
    assert "1 of 1 targets are items that the network has not" in capsys.readouterr().out


def test_a_model_of_dates_alone_is_not_scored_on_its_last_training_day(shop, capsys):
    log = pd.read_csv(shop / "shop.csv")
    log.assign(timestamp=log["timestamp"] // 86400 * 86400).to_csv("dates.csv", index=False)
    assert stchgat("prepare", "dates.csv", "--name", "dates") == 0
    assert stchgat("train", "-d", "dates", "-m", "Pop", "--stage", "deploy", "--output", "m") == 0
    assert stchgat("evaluate", "m", "--log", shop / "shop.csv") == 2
    assert "newer than the model" in capsys.readouterr().err


def test_an_adapted_model_is_labelled(shop, capsys):
    quick = [f"--data_path={shop}", "--epochs=1", "--embedding_size=8", "--min_steps_per_epoch=2"]
    assert stchgat("train", "-d", "shop", "-m", "HCCF", "--output", "m", *quick) == 0
    assert stchgat("evaluate", "m", "--log", shop / "shop.csv") == 0
    assert capsys.readouterr().out.count("HCCF (adapted) on") == 2
    assert json.loads(Path("m/result.json").read_text())["label"] == "HCCF (adapted)"


def test_an_unwritable_output_is_refused_before_the_model_is_read(capsys):
    Path("file").touch()
    assert stchgat("recommend", "nowhere", "--sessions", "log", "--output", "file/a/out.csv") == 2
    assert "file is not a folder that you can write in" in capsys.readouterr().err


def test_a_folder_that_may_not_be_entered(monkeypatch, capsys):
    def refuse(path):  # permissions do not bind root, who may be running the tests
        raise PermissionError(13, "Permission denied", str(path.parent))

    monkeypatch.setattr(Path, "exists", refuse)
    assert stchgat("recommend", "private", "--items", "a") == 2
    assert "No permission for private." in capsys.readouterr().err


def test_a_folder_without_a_model(capsys):
    assert stchgat("recommend", "nowhere", "--items", "a") == 2
    assert "holds no model" in capsys.readouterr().err
