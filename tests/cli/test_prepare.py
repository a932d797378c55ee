from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from recbole.data import create_dataset

from recbole_stchgat import Config
from recbole_stchgat.storage import files
from recbole_stchgat.storage.prepared import read_split
from tests.support import shop_log, stchgat

DAY = 86400


def write(name, sessions):
    """`sessions` maps an id to its day and its items, one letter each."""
    rows = [
        (s, item, day * DAY + n)
        for s, (day, items) in sessions.items()
        for n, item in enumerate(items)
    ]
    pd.DataFrame(rows, columns=["session", "item", "time"]).to_csv(name, index=False)
    return name


def prepared(*arguments, name="x"):
    assert stchgat("prepare", *arguments, "--name", name) == 0
    split = read_split(Path("dataset") / name)
    parts = (split.train.clicks.tolist(), split.test.clicks.tolist())
    return split, *(["".join(split.tokens[i] for i in s) for s in part] for part in parts)


SESSIONS = {1: (1, "abr"), 2: (2, "ba"), 3: (3, "a"), 4: (8, "rs"), 5: (9, "rrab"), 6: (10, "na")}


def test_a_users_log_is_cut_first_and_counted_in_training_only(capsys):
    log = write("log.csv", SESSIONS)
    split, train, test = prepared(log, "--test-days", 2.5, "--min-item-clicks", 2)
    # r has four clicks, but only one of them in training. Test keeps every click all the same.
    assert (train, test) == (["ab", "ba"], ["rs", "rrab", "na"])
    assert split.vocabulary(split.train) == ["[PAD]", "a", "b"]
    assert "5 prefixes; 2 targets are items that training lacks" in capsys.readouterr().out


def test_a_session_that_ends_on_the_cut_is_not_lost():
    _, train, test = prepared(
        write("log.csv", {1: (1, "ab"), 2: (2, "ba"), 3: (3, "aa")}), "--test-days", 1
    )
    assert (train, test) == (["ab", "ba"], ["aa"])


def test_a_separate_test_log():
    log, later = write("log.csv", SESSIONS), write("later.csv", {1: (20, "zab")})
    _, train, test = prepared(log, "--test-log", later)
    assert (train, test) == (["abr", "ba", "rs", "rrab", "na"], ["zab"])


@pytest.mark.parametrize(("days", "test_sessions"), [(100, 14), (10, 20), (0.5, 20)])
def test_the_default_cut_suits_the_span(days, test_sessions):
    log = write("log.csv", {n: (n * days / 200, "ab") for n in range(200)})
    assert len(prepared(log)[2]) == test_sessions


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--test-days", 50], "Under two training sessions"),
        (["--min-item-clicks", 50], "items with under 50 training clicks"),
        (["--test-log", "log.csv"], "in both logs"),
        (["--test-log", "lone.csv"], "No test session"),
        (["--test-log", "absent.csv"], "no file absent.csv"),
        (["--item-column", "items"], "Did you mean 'item'"),
        (["--test-dys", 1], "Did you mean '--test-days'"),
        (["--test-days", "-1"], "above 0"),
        (["--name", "../x"], "cannot name a data set"),
    ],
)
def test_mistakes(arguments, message, capsys):
    write("lone.csv", {9: (30, "a")})
    assert stchgat("prepare", write("log.csv", SESSIONS), "--name", "x", *arguments) == 2
    assert message in capsys.readouterr().err
    assert not Path("dataset").exists()


def test_a_data_set_is_replaced_whole_and_only_on_request(monkeypatch, capsys):
    def contents():
        return {path: path.read_bytes() for path in Path("dataset").rglob("*") if path.is_file()}

    log = write("log.csv", SESSIONS)
    prepared(log, "--test-days", 2.5)
    Path("dataset/x/notes.txt").write_text("mine")
    before, again = contents(), ["prepare", log, "--name", "x", "--test-days", 0.5]
    assert stchgat(*again) == 2

    def full_disk(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", full_disk)
        assert stchgat(*again, "--overwrite") == 2
    assert "No space left" in capsys.readouterr().err
    assert contents() == before
    assert prepared(log, "--test-days", 0.5, "--overwrite")[2] == ["na"]
    assert Path("dataset/x/notes.txt").read_text() == "mine"


def test_recbole_reads_the_result():
    log = shop_log(sessions=100)
    log["item_id"] = log["item_id"].replace({"p1": 'tab\tand "quote'})
    log.to_csv("log.csv", index=False)
    prepared("log.csv")
    columns = {"load_col": {"inter": ["user_id", "item_id", "timestamp"]}}
    dataset = create_dataset(Config("STCHGAT", "x", config_dict=columns))
    assert (dataset.inter_num, dataset.user_num) == (len(log), 101)
    assert set(dataset.field2id_token["item_id"][1:]) == set(log["item_id"])


def test_recbole_gets_the_order_of_a_log_without_times():
    log = shop_log(sessions=30).drop(columns="timestamp")
    log[:50].to_csv("a.csv", index=False)
    log[50:].to_csv("b.csv", index=False)
    prepared("a.csv", "b.csv")
    copy = pd.read_csv("dataset/x/x.inter", sep="\t")
    assert copy["item_id:token"].tolist() == log["item_id"].tolist()
    assert copy["timestamp:float"].tolist() == list(range(len(log)))


def test_the_original_yoochoose_file_gets_the_benchmarks_preparation():
    log = shop_log(sessions=800, items=400)
    times = pd.to_datetime(log["timestamp"], unit="s").dt.strftime("%Y-%m-%dT%H:%M:%S.000Z")
    columns = [log["session_id"].str[1:], times, log["item_id"].str[1:], pd.Series("S", log.index)]
    pd.concat(columns, axis=1).to_csv("yoochoose-clicks.dat", header=False, index=False)
    whole, train, test = prepared("yoochoose-clicks.dat")
    quarter, latest, same_test = prepared("yoochoose-clicks.dat", name="yoochoose1_4")

    assert set(whole.tokens[1:]) <= set(columns[2].value_counts().loc[lambda n: n >= 5].index)
    assert whole.tokens == whole.vocabulary(whole.train)
    assert np.ptp(whole.test.ends) == pytest.approx(DAY, rel=0.05)
    assert (latest, same_test) == (train[-len(latest) :], test)
    assert 0 <= quarter.train.prefix_count - whole.train.prefix_count / 4 < 7


def test_the_diginetica_sample_gives_the_published_counts(real_data):
    split, train, test = prepared(real_data / "logs/diginetica-sample.csv", name="diginetica")
    assert (len(train), len(test), len(split.tokens) - 1) == (469, 39, 309)
    assert (split.train.prefix_count, split.test.prefix_count) == (1205, 99)


def test_the_yoochoose_week_loses_no_click(real_data):
    split, _, _ = prepared(real_data / "logs/yoochoose-week.tsv", "--test-days", 1)
    assert len(split.train.items) + len(split.test.items) == 107_242
