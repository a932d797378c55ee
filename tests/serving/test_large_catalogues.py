"""The vector index, standing filters and the exported tables."""

import pickle

import numpy as np
import pandas as pd
import pytest

from recbole_stchgat import Recommender
from recbole_stchgat.ranking import vector_index
from recbole_stchgat.ranking.vector_index import IndexedScores, VectorIndex
from tests.support import stchgat


@pytest.fixture
def recommender(trained):
    return Recommender.load(trained[0])


def test_the_index_finds_nearly_all_of_the_best(monkeypatch):
    monkeypatch.setattr(vector_index, "_SHORTLIST", 1000)  # a longer one makes this table too easy
    table, queries = np.split(np.random.default_rng(0).normal(size=(20_050, 32)), [20_000])
    index = VectorIndex(table.astype(np.float32))
    best = IndexedScores(index, queries.astype(np.float32), np.ones(50, bool), None).best(20)
    exact = np.argsort(-queries @ table.T)[:, :20]
    assert np.mean([np.isin(own, found) for own, found in zip(exact, best, strict=True)]) > 0.99


def test_requests_use_the_index_and_figures_do_not(trained, recommender, monkeypatch):
    sessions, asked = [["p1", "p2"], ["unheard of"], []], []
    exact = recommender.recommend_many(sessions)
    shortlist = VectorIndex.shortlist
    monkeypatch.setattr(vector_index, "FEWEST_ITEMS", 1)
    monkeypatch.setattr(VectorIndex, "shortlist", lambda *a: asked.append(1) or shortlist(*a))
    Recommender.load(trained[0], exact=True).recommend_many(sessions)
    recommender.evaluate([["p1", "p2"]])
    assert not asked
    for found, expected in zip(recommender.recommend_many(sessions), exact, strict=True):
        assert dict(found) == pytest.approx(dict(expected), abs=1e-4)
    assert asked


def test_standing_filters_cover_items_that_come_later(recommender):
    denied = frozenset({"p2", "later", "never"})
    restricted = pickle.loads(pickle.dumps(recommender))
    restricted.restrict(deny=denied)
    for model in recommender, restricted:
        model.recommend(["p1"], deny=denied)
        model.observe([["p1", "later"], ["p1", "other"]])
    expected = recommender.recommend(["p1", "never"], 200, deny=[*denied, "p3"])
    assert {"other", "p3", *denied} & dict(expected).keys() == {"other"}
    assert recommender.recommend(["p1", "never"], 200, deny=denied | {"p3"}) == expected
    assert denied.isdisjoint(dict(recommender.recommend(["p1", "never"], 200, deny=denied)))
    for model in restricted, pickle.loads(pickle.dumps(restricted)):
        assert dict(model.recommend(["p1", "never"], 200, deny=["p3"])) == pytest.approx(
            dict(expected)
        )


def test_export_writes_vectors_and_neighbours_in_the_users_ids(recommender):
    recommender.observe([["p1", "new"]])
    recommender.withdraw(["p2"])
    recommender.save("model")
    assert stchgat("export", "model", "--output", "out", "-k", 3) == 0
    assert stchgat("export", "model", "--output", "out") == 2
    vectors = pd.read_parquet("out/vectors.parquet").set_index("item")["vector"]
    similar = pd.read_parquet("out/similar.parquet").groupby("item")["similar"].agg(list)
    assert (
        set(vectors.index) == {f"p{n}" for n in range(150)} - {"p2"} == {*similar.index} - {"new"}
    )
    assert vectors["p50"] @ vectors["p51"] > vectors["p50"] @ vectors["p120"]
    assert similar["p1"] == list(dict(recommender.similar("p1", 3)))
