import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from recbole_stchgat import Recommender, UserError
from recbole_stchgat.storage.prepared import read_split

SESSION = ["p10", "p12", "p15"]


@pytest.fixture(scope="module")
def recommender(trained):
    return Recommender.load(trained[0])


def names(result):
    return [item for item, _ in result]


@pytest.mark.parametrize(("rerank", "figure"), [(True, "test"), (False, "test_network")])
def test_the_scores_are_those_that_evaluation_ranked_by(rerank, figure, trained, shop):
    split = read_split(shop / "shop")
    sessions = [[split.tokens[i] for i in items] for items in split.test.clicks.tolist()]
    times = np.split(split.test.times, split.test.offsets[1:-1])
    rows = [
        (s[:n], t[:n], s[n]) for s, t in zip(sessions, times, strict=True) for n in range(1, len(s))
    ]
    prefixes, times, targets = zip(*rows, strict=True)
    results = Recommender.load(trained[0], rerank=rerank).recommend_many(prefixes, times=times)
    pairs = zip(map(names, results), targets, strict=True)
    reciprocals = [
        1 / (items.index(target) + 1) if target in items else 0 for items, target in pairs
    ]
    assert np.mean(reciprocals) == pytest.approx(trained[1][figure]["mrr@20"], abs=2e-6)


def test_one_ranking_at_any_k(recommender):
    everything = recommender.recommend(SESSION, k=1000)
    assert len(set(names(everything))) == 150
    assert [score for _, score in everything] == sorted((s for _, s in everything), reverse=True)
    for k in (1, 20, 30, 31, 100):
        assert recommender.recommend(SESSION, k) == everything[:k]


def test_filters_remove_items_without_reordering(recommender):
    ranking = recommender.recommend(SESSION, k=150)
    allow, deny = [*names(ranking)[::7], "nothing"], names(ranking)[:8]
    result = recommender.recommend(SESSION, 100, allow=allow, deny=deny, exclude_clicked=True)
    assert result == [pair for pair in ranking if pair[0] in set(allow) - {*deny, *SESSION}]
    assert recommender.recommend(SESSION, allow=[]) == []
    long_ago = ["p50", *SESSION * 20]
    assert "p50" not in names(recommender.recommend(long_ago, 150, exclude_clicked=True))


def test_unknown_items_are_reported(recommender):
    result = recommender.recommend(["new", "[PAD]", "new", *SESSION])
    assert (result.unknown, result.popular) == (["new", "[PAD]"], False)
    assert len(set(names(result)[:5]) & set(names(recommender.recommend(SESSION, 5)))) >= 4
    nothing, empty = recommender.recommend_many([["new"], []], k=5, exclude_clicked=True)
    assert nothing.popular
    assert empty.popular


def test_times_may_be_dates_or_seconds(recommender):
    seconds = [2e9, 2e9 + 5, 2e9 + 400]
    dates = [datetime.fromtimestamp(time, UTC) for time in seconds]
    timed = recommender.recommend(SESSION, times=seconds)
    assert timed == recommender.recommend(SESSION, times=dates)
    assert timed != recommender.recommend(SESSION)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"items": "p10"}, "a list of item ids"),
        ({"items": {"p1", "p2"}}, "a list of item ids"),
        ({"items": [1.5]}, "text or a whole number"),
        ({"items": SESSION, "deny": "p10"}, "a list of item ids"),
        ({"items": SESSION, "k": 0}, "`k` must be"),
        ({"items": SESSION, "times": [1, 2]}, "one time for each click"),
        ({"items": SESSION, "times": [3, 2, 1]}, "oldest first"),
        ({"items": ["p1"], "times": [1.7e12]}, "not milliseconds"),
    ],
)
def test_mistakes(arguments, message, recommender):
    with pytest.raises(UserError, match=message):
        recommender.recommend(**arguments)


def test_an_explanation_credits_the_click_that_leads_to_the_item(recommender):
    session = ["p100", "p10"]
    why = recommender.explain(session, ["p12", "p100", "p60"])
    assert why["p12"].clicks["p10"] > 1 > why["p12"].clicks["p100"]
    assert why["p100"].signals["clicked before"] > max(0, why["p12"].signals["clicked before"])
    assert {"model", "co-visits"} <= set(why["p12"].sources)
    assert "own items" in why["p100"].sources


def test_threads_get_what_one_thread_gets(trained, recommender):
    sessions = [[f"p{n}", f"p{n + 2}"] for n in range(100)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(Recommender.load(trained[0]).recommend, sessions))
    assert results == [recommender.recommend(session) for session in sessions]


def test_a_moved_model_needs_nothing_else_and_holds_no_pickle(trained, recommender):
    shutil.copytree(trained[0] / "model", "elsewhere")
    assert {path.suffix for path in Path("elsewhere").iterdir()} == {".json", ".safetensors"}
    assert Recommender.load("elsewhere").recommend(SESSION) == recommender.recommend(SESSION)


def edited(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("model.safetensors", lambda content: content[:-10], "damaged"),
        ("model.safetensors", lambda content: content[:-4] + b"oops", "damaged"),
        ("model.json", lambda content: content[:-10], "damaged"),
        ("model.json", lambda _: b"[]", "damaged"),
        ("model.json", edited(items=["a"]), "damaged"),
        ("model.json", edited(format=99), "newer release"),
    ],
)
def test_a_damaged_or_newer_folder(file, change, message, trained):
    path = shutil.copytree(trained[0], Path("copy")) / "model" / file
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(UserError, match=message):
        Recommender.load("copy")
