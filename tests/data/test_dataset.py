import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recbole_stchgat.data import categories
from recbole_stchgat.data.categories import NO_CATEGORY, TopicSettings
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import Split
from recbole_stchgat.storage import topics
from recbole_stchgat.storage.topics import cached_categories
from tests.support import make_dataset, random_sessions

sessions = st.lists(st.lists(st.integers(1, 8), min_size=2, max_size=7), min_size=1, max_size=5)


@given(sessions)
def test_rows_skip_unknown_items_and_keep_the_latest_clicks(lists):
    train = make_dataset(Sessions.from_lists([[1, 2]]), items=6, MAX_ITEM_LIST_LENGTH=3)
    rows = train.later(Sessions.from_lists(lists), frozen_at=1)[:]
    expected = [
        ([item for item in clicks[:n] if item < 6][-3:], clicks[n] if clicks[n] < 6 else 0)
        for clicks in lists
        for n in range(1, len(clicks))
    ]
    columns = (rows[name].tolist() for name in ("item_id_list", "item_length", "item_id"))
    assert [(items[:n], target) for items, n, target in zip(*columns, strict=True)] == expected


@given(sessions, sessions)
def test_the_vocabulary_of_any_early_stretch_is_its_own_items(train, test):
    names = [f"item {n}" for n in range(9)]
    split = Split.numbered(Sessions.from_lists(train), Sessions.from_lists(test), names)
    assert [split.tokens[i] for i in split.test.items] == [names[i] for s in test for i in s]
    for stop in range(1, len(train) + 1):
        vocabulary = split.vocabulary(split.train.between(0, stop))
        assert set(vocabulary[1:]) == {names[item] for clicks in train[:stop] for item in clicks}


def test_topics_find_separate_groups_of_items():
    rng = np.random.default_rng(0)
    lists = [(rng.integers(1, 11, 6) + 10 * (n % 2)).tolist() for n in range(600)]
    found = categories.fit_categories(Sessions.from_lists(lists), 22, TopicSettings(2, 4, None))
    first, second = set(found.of_item[1:11]), set(found.of_item[11:21])
    assert len(first) == len(second) == 1
    assert first != second
    assert (found.of_item[found.top_items] == [[0], [1]]).all()
    assert found.of_item[21] == NO_CATEGORY


@pytest.mark.parametrize(
    ("seed", "settings", "fits"),
    [
        (0, TopicSettings(3, 2, None), 1),
        (1, TopicSettings(3, 2, None), 2),
        (0, TopicSettings(4, 2, None), 2),
        (0, TopicSettings(3, 3, None), 2),
        (0, TopicSettings(3, 2, 10), 2),
    ],
)
def test_cached_topics_are_reused_but_never_stale(seed, settings, fits, tmp_path, monkeypatch):
    calls, fit = [], categories.fit_categories
    monkeypatch.setattr(topics, "fit_categories", lambda *a: calls.append(a) or fit(*a))
    cached_categories(random_sessions(40, 20), 20, TopicSettings(3, 2, None), tmp_path)
    second = cached_categories(random_sessions(40, 20, seed), 20, settings, tmp_path)
    assert len(calls) == fits
    assert (second.top_items == fit(random_sessions(40, 20, seed), 20, settings).top_items).all()


def test_a_damaged_topic_cache_is_fitted_again(tmp_path):
    arguments = random_sessions(40, 20), 20, TopicSettings(3, 2, None), tmp_path
    first = cached_categories(*arguments)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert (cached_categories(*arguments).of_item == first.of_item).all()
