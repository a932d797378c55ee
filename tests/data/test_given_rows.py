"""Data sets that come already split: as rows of prefixes, or as a log for each part."""

import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recbole_stchgat import UserError, compare, prepare, run
from recbole_stchgat.data.given_rows import sessions_of_rows
from recbole_stchgat.data.history import History
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import wanted_targets
from recbole_stchgat.storage.datasets import load_split
from recbole_stchgat.storage.prepared import read_split
from recbole_stchgat.training.spec import training_settings
from recbole_stchgat.training.step import TrainingStep
from tests.support import QUICK, shop_log, shop_rows, stchgat, write_atomic_rows

SESSIONS = st.lists(st.lists(st.integers(1, 3), min_size=2, max_size=6), min_size=1, max_size=8)


def rows_of(sessions):
    rows = [clicks[:n] for clicks in sessions.clicks.tolist() for n in range(2, len(clicks) + 1)]
    return [row for row, is_given in zip(rows, wanted_targets(sessions), strict=True) if is_given]


@given(SESSIONS, st.randoms())
def test_the_targets_are_exactly_the_rows_in_any_order(lists, random):
    every = [clicks[:n] for clicks in lists for n in range(2, len(clicks) + 1)]
    rows = random.sample(every, random.randint(1, len(every)))
    sessions, owners = sessions_of_rows(Sessions.from_lists(rows).clicks)
    assert sorted(rows_of(sessions)) == sorted(rows)
    wholes = sessions.clicks.tolist()
    assert all(wholes[owner][: len(row)] == row for row, owner in zip(rows, owners, strict=True))


@given(SESSIONS, st.randoms())
def test_whole_sessions_come_back_even_from_shuffled_rows(lists, random):
    rows = [clicks[:n] for clicks in lists for n in range(len(clicks), 1, -1)]
    assert sessions_of_rows(Sessions.from_lists(rows).clicks)[0].clicks.tolist() == lists
    random.shuffle(rows)
    sessions, _ = sessions_of_rows(Sessions.from_lists(rows).clicks)
    assert (sorted(sessions.clicks.tolist()), sessions.columns) == (sorted(lists), {})


def test_pickles_are_learned_and_scored_row_for_row(monkeypatch):
    parts = {"train": shop_rows(0, 300, shortest=2), "test": shop_rows(300, 400)[::3]}
    Path("dataset/theirs").mkdir(parents=True)
    for name, rows in parts.items():
        pair = [row[:-1] for row in rows], [row[-1] for row in rows]
        Path(f"dataset/theirs/{name}.txt").write_bytes(pickle.dumps(pair))
    lengths, step = [], TrainingStep.__call__

    def noting(self, interaction, *rest):
        lengths.extend(interaction["item_length"].tolist())
        return step(self, interaction, *rest)

    monkeypatch.setattr(TrainingStep, "__call__", noting)
    result = run("theirs", config_dict=QUICK | {"epochs": 1}, output="out")
    train, valid, test = result["prefixes"].values()
    assert (train + valid, test) == tuple(map(len, parts.values()))
    assert Counter(lengths[-train - valid :]) == Counter(len(row) - 1 for row in parts["train"])
    assert stchgat("recommend", "out", "--items", "p1") == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps(([[1]], np.array([2]))), "lists only"),
        (b"session,item\n", "no pickle"),
        (pickle.dumps([[1, 2], [3, 4]]), "a pair of lists"),
        (pickle.dumps(([[1], [2]], [3])), "a pair of lists"),
        (pickle.dumps(([[1], []], [3, 4])), "Row 2 .* no click"),
        (pickle.dumps(([[1] * 20_000] * 20_000, [1] * 20_000)), "at most"),
    ],
    ids=range(6),
)
def test_a_bad_pickle_is_refused(content, message):
    Path("dataset/theirs").mkdir(parents=True)
    for name in "train", "test":
        Path(f"dataset/theirs/{name}.txt").write_bytes(content)
    with pytest.raises(UserError, match=message):
        run("theirs", "Pop")


@pytest.mark.parametrize("names", [["train", "valid", "test"], ["a", "dev", "b"]])
def test_recboles_pre_split_files_bring_their_own_validation(names):
    parts = shop_rows(0, 300), shop_rows(300, 400)[::2], shop_rows(400, 500)[1::2]
    write_atomic_rows("theirs", dict(zip(names, parts, strict=True)))
    given = {} if names[0] == "train" else {"benchmark_filename": names}
    result = run("theirs", "STAN", config_dict=given)
    assert list(result["prefixes"].values()) == list(map(len, parts))
    report = compare("theirs", "STAN", output="study", stage="valid", config_dict=given)
    assert f"on {len(parts[1])} prefixes" in report.text
    assert report.records[0]["mrr@20"] == pytest.approx(result["valid"]["mrr@20"], abs=1e-6)


@pytest.mark.parametrize("form", ["[{}]", "{},0,0", "0 0 {}", "{}.0"])
def test_pre_split_rows_as_people_write_them(form):
    def load(name, form):
        rows = [[str(int(item[1:]) + 1) for item in row] for row in shop_rows(0, 50)]
        joint = ", " if "[" in form else "," if "," in form else " "
        rows = [[form.format(joint.join(row[:-1])), row[-1]] for row in rows]
        write_atomic_rows(name, {"train": rows, "test": rows[:9]})
        return load_split(name, training_settings("Pop", None, (), {}).data)

    assert load("odd", form).fingerprint == load("clean", "{}").fingerprint
    Path("dataset/odd/odd.dev.inter").touch()
    with pytest.raises(UserError, match="benchmark_filename"):
        run("odd")


def test_a_validation_log_is_validation_even_where_it_overlaps_training():
    log = shop_log(500)
    numbers = log["session_id"].str[1:].astype(int)
    is_valid = numbers.between(280, 399) & (numbers != 300)
    train, valid, test = log[(numbers < 400) & ~is_valid], log[is_valid], log[numbers >= 400]
    assert "validation sessions end before" in prepare(train, "own", valid_log=valid, test_log=test)
    counts = [len(part) - part["session_id"].nunique() for part in (train, valid, test)]
    assert list(run("own", "STAN")["prefixes"].values()) == counts
    past = read_split(Path("dataset/own")).train
    for start, horizon in zip(past.starts, History(past, 151).horizons(past.starts), strict=True):
        assert (past.ends[:horizon] < start).all()
    with pytest.raises(UserError, match="test would be seen in validation"):
        prepare(train, "twice", valid_log=test, test_log=test)
    with pytest.raises(UserError, match="test_log"):
        prepare(train, "no test", valid_log=valid)
