"""Attributes, event types, context and visitors, from a log to a model in use."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recbole_stchgat import Recommender, UserError, fit, prepare, run
from recbole_stchgat.data.attributes import Attributes
from recbole_stchgat.data.logs.catalogue import read_catalogue
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.summary import Summary
from tests.support import QUICK, START, flags, shop_log, stchgat

ITEMS, SHELVES = 2400, 120
CATALOGUE = pd.DataFrame({"item_id": [f"p{n}" for n in range(ITEMS)]}).assign(
    category=[f"Home > Shelf {n % SHELVES}" for n in range(ITEMS)],
    price=np.arange(ITEMS) % 7 + 0.5,
)
COLD = pd.DataFrame({"item_id": ["cold", "colder"], "category": "Home > Shelf 7", "price": 99.0})


def shelf_log(sessions=1500, seed=0):
    """Too sparse for ids alone: each session stays on one shelf."""
    rng, rows = np.random.default_rng(seed), []
    for session in range(sessions):
        shelf = rng.integers(SHELVES)
        for step, place in enumerate(rng.choice(ITEMS // SHELVES, 3, replace=False)):
            rows.append((session, f"p{shelf + SHELVES * place}", START + 100 * session + step))
    return pd.DataFrame(rows, columns=["session_id", "item_id", "timestamp"])


LOG = shelf_log()
PAST, NEWER = LOG[LOG["session_id"] < 1300], LOG[LOG["session_id"] >= 1300]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    fit(PAST, catalogue=pd.concat([CATALOGUE, COLD]), **QUICK).save(
        folder := tmp_path_factory.mktemp("m")
    )
    return folder


@pytest.fixture
def recommender(saved):
    return Recommender.load(saved)


def names(result):
    return [item for item, _ in result]


def shelves(result):
    return [int(item[1:]) % SHELVES if item[0] == "p" else 7 for item in names(result)]


def live_hits(recommender, log=NEWER):
    return recommender.evaluate(log)["test_live"]["hit@20"]


def test_categories_help_from_a_catalogue_and_from_the_log(recommender):
    described = LOG.merge(CATALOGUE[["item_id", "category"]])
    past, newer = (
        described[described["session_id"].isin(part["session_id"])] for part in (PAST, NEWER)
    )
    alone = live_hits(fit(past, ids_only=True, **QUICK), newer)
    assert live_hits(recommender) > alone + 0.1
    assert live_hits(fit(past, **QUICK), newer) > alone + 0.1


def test_a_column_of_noise_changes_nothing():
    rng = np.random.default_rng(0)
    noise = CATALOGUE[["item_id"]].assign(brand=rng.integers(0, 9, ITEMS), weight=rng.random(ITEMS))
    noisy = PAST.assign(region=rng.integers(0, 5, 1300).repeat(3))
    with_noise = fit(noisy, catalogue=noise, context_columns="region", **QUICK)
    assert (
        with_noise.evaluate(NEWER)["test_live"] == fit(PAST, **QUICK).evaluate(NEWER)["test_live"]
    )


def test_being_listed_tells_a_past_prediction_nothing():
    """Today's catalogue lists just the next clicks of test, each on the shelf of the one before."""
    log = shop_log(sessions=1500, items=150)
    later = [
        (f"t{n}", item, START + 2e6 + 60 * n + step)
        for n in range(100)
        for step, item in enumerate([f"p{n}", f"new{n}"])
    ]
    catalogue = [
        {"item": f"{kind}{n}", "shelf": n // 8} for kind in ("p", "new") for n in range(150)
    ]
    prepare(log, "shop", test_log=pd.DataFrame(later, columns=log.columns), catalogue=catalogue)
    result = run("shop", config_dict=QUICK)
    assert result["inputs"] == ["shelf"]
    assert result["test"]["hit@20"] == result["test_live"]["hit@20"] == 0


def test_an_item_that_is_only_listed_is_recommended_and_gets_recommendations(recommender):
    assert "cold" in names(recommender.recommend(["p7", "p127"], 40))
    result = recommender.recommend(["cold"], 10, exclude_clicked=True)
    assert (set(shelves(result)), result.popular) == ({7}, False)
    assert "attributes" in recommender.explain(["p7"], ["cold"])["cold"].sources
    assert len(recommender.recommend(["p1"], 9999)) == ITEMS + 2


def test_the_catalogue_grows_and_shrinks_and_is_saved(recommender):
    recommender.update_catalogue({"item": "launch", "Category": "home > shelf 9"})
    recommender.withdraw(["p9", "cold"])
    with pytest.raises(UserError, match="'price' holds numbers, which 'dear' is not"):
        recommender.update_catalogue({"item": "odd", "price": "dear"})
    recommender.save("model")
    loaded = Recommender.load("model")
    everything = set(names(loaded.recommend(["p9"], 9999)))
    assert everything & {"launch", "p9", "cold", "odd"} == {"launch"}
    assert set(shelves(loaded.similar("launch", 5))) == {9}
    loaded.update_catalogue([{"item": "p9", "price": 3}, {"item": "p8", "Withdrawn": "Yes"}])
    assert {"p8", "p9"}.isdisjoint(names(loaded.recommend(["p9"], 9999)))
    loaded.update_catalogue([{"item": "p9", "withdrawn": False}])
    assert "p9" in names(loaded.recommend(["p9"], 9999))
    for row in {"withdraw": True}, {"withdrawn": "soon"}:
        with pytest.raises(UserError, match="'withdrawn'"):
            loaded.update_catalogue({"item": "p9", **row})


def test_filters_by_attribute_remove_items_without_reordering(recommender):
    ranking = names(recommender.recommend(["p7"], 9999))
    rows = CATALOGUE[CATALOGUE["category"].str.contains("f [78]$") & (CATALOGUE["price"] < 3)]
    where = {"category": ["Home > Shelf 7", "home>shelf 8"], "price": (None, 2.5)}
    result = names(recommender.recommend(["p7"], 9999, where=where))
    assert set(result) == set(rows["item_id"])
    assert result[:4] == [item for item in ranking if item in set(result)][:4]
    assert len(recommender.recommend(["p7"], 9999, where={"category": "home"})) == ITEMS + 2
    with pytest.raises(UserError, match="Did you mean 'price'"):
        recommender.recommend(["p7"], where={"prise": 3})


def test_similar_items_from_the_command_line(saved, capsys):
    assert stchgat("similar", saved, "--items", "p7", "-k", 1, "--where", "price=50..") == 0
    assert capsys.readouterr().out.startswith("cold")
    assert stchgat("similar", saved, "--all", "-k", 2, "--output", "all.parquet") == 0
    table = pd.read_parquet("all.parquet")
    assert len(table) == 2 * (ITEMS + 2)
    assert (table["item"] != table["similar"]).all()
    assert stchgat("similar", saved, "--items", "nothing") == 2


@pytest.mark.parametrize("kind", ["title", "tags", "vector", "spread vector"])
def test_every_kind_of_attribute_finds_an_items_like(kind):
    shelf, rng = np.arange(ITEMS) % SHELVES, np.random.default_rng(0)
    vectors = rng.normal(size=(SHELVES, 16))[shelf] + 0.1 * rng.normal(size=(ITEMS, 16))
    columns = {
        "title": {"Title": [f"Fine thing{n}, size {rng.integers(9)}" for n in shelf]},
        "tags": {"tags": [[f"t{n}", "sale"] for n in shelf]},
        "vector": {"embedding": vectors.round(3).tolist()},
        "spread vector": {f"emb_{n}": vectors[:, n] for n in range(16)},
    }
    CATALOGUE[["item_id"]].assign(**columns[kind]).to_csv("items.csv", sep=";", index=False)
    recommender = fit(PAST[:1500], "Pop", catalogue="items.csv", rerank=True)
    unclicked = min(set(CATALOGUE["item_id"]) - set(PAST["item_id"]))
    assert set(shelves(recommender.similar(unclicked, 5))) == set(shelves([(unclicked, 0)]))
    assert recommender.pipeline.snapshot.attributes.useful


def test_a_log_gives_attributes_as_they_were_at_the_time():
    """An item moves to the shelf of its session only with the click that is to be predicted."""
    log = shop_log(sessions=1200, items=400, random_clicks=True)
    prepare(log.assign(category=log["session_id"]), "moving")
    result = run("moving", config_dict=QUICK)
    assert result["test_live"]["hit@20"] < 0.1


def habits_log():
    """The second click is, in turn, the visitor's favourite, the region's, or the carted item."""
    rng, rows = np.random.default_rng(0), []
    for session in range(3000):
        user, first = rng.integers(150), rng.integers(200, 300)
        second, events = [
            (user, ["view", "view"]),
            (300 + user % 30, ["view", "view"]),
            (first, ["Add to cart", "transaction"]),
        ][rng.integers(3)]
        for step, (item, event) in enumerate(zip([first, second], events, strict=True)):
            rows.append(
                (
                    session,
                    f"u{user}",
                    f"r{user % 30}",
                    f"p{item}",
                    event,
                    START + 99 * session + step,
                )
            )
    return pd.DataFrame(rows, columns=["session", "user_id", "Region", "item", "type", "time"])


def test_event_types_context_and_visitors_are_inputs(capsys):
    habits_log().to_csv("log.csv", index=False)
    assert stchgat("prepare", "log.csv", "--name", "habits", "--context-columns", "region") == 0
    assert stchgat("train", "-d", "habits", "--output", "out", *flags(QUICK)) == 0
    assert "of which purchase" in capsys.readouterr().out
    result = json.loads(Path("out/result.json").read_text())
    assert set(result["inputs"]) == {"event types", "region", "visitors"}
    assert result["test_by_event"]["purchase"]["live"]["mrr@20"] > 0.95
    assert result["test_by_event"]["view"]["live"]["mrr@20"] > 0.5

    recommender = Recommender.load("out")
    assert recommender.evaluate("log.csv")["test_live"] == result["test_live"]
    assert names(recommender.recommend(["p250"], 1, events=["addtocart"])) == ["p250"]
    given = {"events": ["view"], "user": "u35", "context": {"Region": "R5"}}
    assert set(names(recommender.recommend(["p250"], 2, **given))) == {"p35", "p305"}
    assert not any(b"u35" in path.read_bytes() for path in Path("out/model").iterdir())

    assert recommender.forget("u35") > 0
    recommender.save("out")
    stranger = recommender.recommend(["p250"], **given | {"user": "nobody"})
    assert Recommender.load("out").recommend(["p250"], **given) == stranger


def test_types_can_be_filtered_and_chosen_as_targets():
    log = habits_log()[:2000]
    assert "rows of other event types" in prepare(log, "views", event_types="view")
    prepare(log, "all")
    result = run("all", "Pop", config_dict={"rerank": True, "target_events": "purchase"})
    assert list(result["test_by_event"]) == ["purchase"]
    assert result["test_by_event"]["purchase"]["prefixes"] == result["prefixes"]["test"]
    assert result["test"]["mrr@20"] > 0.95


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"catalogue": pd.DataFrame({"sku": ["x"], "brand": ["y"]})}, "none of the log's"),
        ({"catalogue": pd.DataFrame({"thing": ["p1"]})}, "needs a column called item_id"),
        ({"context_columns": "region"}, "no column 'region'"),
        ({"event_types": "view"}, "needs a column of event types"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(UserError, match=message):
        fit(PAST, "Pop", **arguments)


def attributes_of(catalogue):
    table = read_catalogue(catalogue, LogOptions(), {"a"}, Summary())
    return Attributes().listing(np.arange(1, len(table) + 1), table)


@pytest.mark.parametrize(
    ("cells", "prices"),
    [
        (["$1,299", "$5.50", "$1,200,000"], [1299, 5.5, 1_200_000]),
        (["1.299 €", "12,50 zł", "1\u202f299,5", "1.000,25"], [1299, 12.5, 1299.5, 1000.25]),
        (["1.299", "0.5", "12EUR"], [1.299, 0.5, 12]),
        (["call us", *"1234567"], [np.nan, 1, 2, 3, 4, 5, 6, 7]),
    ],
)
def test_prices_in_local_spellings(cells, prices):
    known = attributes_of(pd.DataFrame({"item": range(len(cells)), "Price": cells}))
    np.testing.assert_equal(known.columns["Price"].values[1:, 0], prices)


def test_a_catalogue_as_people_save_it():
    Path("items.csv").write_text("Export\n\nid;sku;brand;price\na;x;Acme;\nb;y;Zenith;2\na;x;;4\n")
    known = attributes_of("items.csv")
    assert list(known.columns) == ["sku", "brand", "price"]
    where = {"brand": np.array(["ACME"]), "price": (3, 5)}
    assert known.matching(where, 3).tolist() == [False, True, False]
    with pytest.raises(UserError, match="no range"):
        known.matching({"brand": (1, 2)}, 3)
    assert stchgat("recommend", "model", "--items", "a", "--where", "brand!=acme") == 2


def test_the_catalogue_overrules_the_log():
    log = PAST.assign(Description="Old words", price=1.5)
    recommender = fit(log, "Pop", catalogue=CATALOGUE, rerank=True)
    assert {
        int(item[1:]) % 7 for item in names(recommender.recommend([], where={"price": 1.5}))
    } == {1}
