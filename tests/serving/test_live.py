"""A model in use: events, new items, and scoring as it is served."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recbole_stchgat import Recommender, UserError, fit
from tests.support import QUICK, START, shop_log, stchgat

LATER = START + 2_000_000


@pytest.fixture
def recommender(trained):
    return Recommender.load(trained[0])


@pytest.fixture(scope="module")
def newer():
    """Overlapping sessions, in which a tenth of the items have been replaced by new ones."""
    log = shop_log(sessions=60, seed=1)
    log["item_id"] = log["item_id"].str.replace(r"0$", "0-new", regex=True)
    numbers = log["session_id"].str[1:].astype(int)
    return log.assign(timestamp=log["timestamp"] + LATER - START - 570 * numbers)


def names(result):
    return [item for item, _ in result]


def visits(count, *items):
    return [
        {"session": f"v{number}", "item": item, "time": LATER + 10 * number + place}
        for number in range(count)
        for place, item in enumerate(items)
    ]


def mrr_as_served(recommender, log, observing, slack=2e-6, **filters):
    """Asks before each click, having sent every event from strictly before the latest one."""
    log = log.sort_values("timestamp", kind="stable")
    events = log.set_axis(["session", "item", "time"], axis=1).to_dict("records")
    sent, reciprocals = 0, []
    for place, event in enumerate(events):
        while observing and events[sent]["time"] < event["time"]:
            recommender.observe(events[sent])
            sent += 1
        own = [each for each in events if each["session"] == event["session"]]
        if (count := own.index(events[place]) + 1) < len(own):
            items, times = ([each[key] for each in own[:count]] for key in ("item", "time"))
            listed = names(recommender.recommend(items, times=times, **filters))
            target = own[count]["item"]
            reciprocals.append(1 / (listed.index(target) + 1) if target in listed else 0)
    return pytest.approx(np.mean(reciprocals), abs=slack)


@pytest.mark.parametrize("filters", [{}, {"exclude_clicked": True, "deny": ["p11", "p20-new"]}])
def test_evaluation_ranks_exactly_as_observe_and_recommend_do(filters, recommender, newer):
    result = recommender.evaluate(newer, **filters)
    assert result["mrr@20"] == mrr_as_served(recommender, newer, False, **filters)
    assert result["test_live"]["mrr@20"] == mrr_as_served(recommender, newer, True, **filters)
    assert result["test_live"] != result["test"]


@pytest.mark.parametrize("model", ["VSKNN", "STAN"])
def test_the_neighbour_methods_follow_events(model, newer):
    recommender = fit(shop_log(sessions=300), model)
    result = recommender.evaluate(newer)
    assert result["test_live"]["hit@20"] > result["hit@20"]
    # Two new items may tie, which evaluation counts against the target.
    assert result["test_live"]["mrr@20"] == mrr_as_served(recommender, newer, True, slack=1e-3)


def test_a_new_item_is_recommended_once_it_has_been_clicked(recommender):
    assert "launch" not in names(recommender.recommend(["p10"], 1000))
    for event in visits(30, "p10", "launch", "p77"):
        recommender.observe(event)
    assert "launch" in names(recommender.recommend(["p10"], 5))
    after = recommender.recommend(["launch"], 3)
    assert ("p77" in names(after), after.unknown, after.popular) == (True, [], False)
    assert "co-visits" in recommender.explain(["p10"], ["launch"])["launch"].sources


def test_a_visitor_without_a_known_click_gets_what_is_popular_now(recommender):
    recommender.observe([[f"p{number % 150}", "launch"] for number in range(400)])
    for session in [], ["never met"]:
        assert "launch" in names(recommender.recommend(session, 2))


def test_what_was_observed_is_saved_and_its_sessions_go_on(recommender):
    first, second = visits(30, "p10", "launch")[::2], visits(30, "p10", "launch")[1::2]
    recommender.observe(first)
    recommender.save("model")
    twins = Recommender.load("model"), pickle.loads(pickle.dumps(recommender))
    for each in (recommender, *twins):
        each.observe(second)
    expected = recommender.recommend(["p10"], 5)
    assert "launch" in names(expected)
    assert [twin.recommend(["p10"], 5) for twin in twins] == [expected] * 2


def test_events_of_today_do_not_fade_what_an_old_model_knows(recommender):
    before = names(recommender.recommend(["p50"], 4, exclude_clicked=True))
    recommender.observe({"session": "now", "item": "p1", "time": pd.Timestamp.now("UTC")})
    assert set(names(recommender.recommend(["p50"], 4, exclude_clicked=True))) == set(before)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"session": "s", "item": "x", "time": 9e9}, "in the future"),
        ({"session": "s", "item": ""}, "may not be empty"),
        ({"item": "x"}, "has the keys"),
    ],
)
def test_one_bad_event_spoils_nothing(event, message, recommender):
    before = recommender.recommend(["p10"], 200)
    with pytest.raises(UserError, match=message):
        recommender.observe([*visits(5, "p10", "launch"), event])
    assert recommender.recommend(["p10"], 200) == before


def test_threads_may_observe_while_others_recommend(recommender):
    def work(number):
        recommender.observe([[f"p{number}", f"new{number}"]])
        return len(recommender.recommend([f"new{number}"], 30, deny=["p1"]))

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(work, range(120))) == {30}
    assert recommender.pipeline.snapshot.observed == 240


def test_another_system_is_scored_on_the_same_targets(trained, recommender, capsys):
    clicks = {"a": ["p1", "p2", "p3"], "b": ["p5", "p7"], "c": ["p9", "p11"]}
    rows = [(s, item, LATER + n) for s in clicks for n, item in enumerate(clicks[s])]
    pd.DataFrame(rows, columns=["session", "item", "time"]).to_csv("log.csv", index=False)
    Path("lists.csv").write_text("Session;Item;Score\na;p3;0,5\na;p2;0,9\nb;p7;1\nb;x;0,1\n")
    result = recommender.evaluate("log.csv", recommendations="lists.csv")
    assert (result["prefixes"], result["test_other"]["mrr@20"]) == (3, pytest.approx(1.5 / 3))
    served = recommender.evaluate("log.csv", recommendations="lists.csv", exclude_clicked=True)
    assert served["test_other"]["mrr@20"] == pytest.approx(2 / 3)
    assert (
        stchgat("evaluate", trained[0], "--log", "log.csv", "--recommendations", "lists.csv") == 0
    )
    assert "other system" in capsys.readouterr().out


def test_a_log_of_dates_alone_has_no_live_figure():
    log = shop_log(sessions=600)
    log["timestamp"] = pd.to_datetime(log["timestamp"], unit="s").dt.strftime("%Y-%m-%d")
    result = fit(log[log["timestamp"] < "2023-11-18"], **QUICK).evaluate(log)
    assert result["test_live"] is None
    assert result["hit@20"] > 0.7


@pytest.mark.parametrize("timed_log", [True, False])
def test_observed_sessions_never_flatter_a_figure(timed_log, recommender, newer):
    untimed = newer.drop(columns="timestamp")
    scored, observed = (newer, untimed) if timed_log else (untimed, newer)
    before = recommender.evaluate(scored)["mrr@20"]
    recommender.observe(observed)
    assert recommender.evaluate(scored)["mrr@20"] == pytest.approx(before, abs=0.03)


@pytest.mark.parametrize("none", ["(not set)", "NULL", "-1"])
def test_an_id_that_means_none_is_no_item_and_no_session(none, recommender):
    before = recommender.pipeline.snapshot.observed
    recommender.observe([{"session": none, "item": "p1"}, {"session": "s", "item": none}])
    recommender.observe(pd.DataFrame({"session": "s", "item": [none, "p1"]}))
    recommender.observe(pd.DataFrame({"session": [], "item": []}))
    assert recommender.pipeline.snapshot.observed == before + 1
    assert recommender.recommend(["p10", none, ""]) == recommender.recommend(["p10"])
    with pytest.raises(UserError, match="rounded"):
        recommender.observe([["p1", "4.00638E+12"]])


@pytest.mark.parametrize(
    ("second", "goes_on"),
    [
        ({"user": 1, "session": 1, "time": LATER + 20}, True),
        ({"user": 2, "session": 1, "time": LATER + 20}, False),
        ({"user": 1, "session": 1, "time": LATER + 90_000}, False),
        ({"user": 1, "time": LATER + 20}, True),
        ({"user": 1, "time": LATER + 2000}, False),
    ],
)
def test_a_later_call_continues_only_the_same_visit(second, goes_on, recommender):
    recommender.observe(pd.DataFrame([second | {"user": 1, "item": "n1", "time": LATER}]))
    recommender = pickle.loads(pickle.dumps(recommender))
    recommender.observe(pd.DataFrame([second | {"item": "n2"}]))
    assert ("co-visits" in recommender.explain(["n1"], ["n2"])["n2"].sources) == goes_on


def test_another_systems_table_is_understood_or_refused(recommender):
    log = pd.DataFrame({"session": [1, 1, 2, 2], "item": ["p1", "p3", "p5", "p7"]})

    def mrr(**columns):
        return recommender.evaluate(log, recommendations=pd.DataFrame(columns))["test_other"][
            "mrr@20"
        ]

    assert mrr(session=[1, 2], items=["p2 p3", "p7 p8 p9"]) == 0.75
    assert mrr(session=[1, 1, 2], item=["p3", "p2", "p7"], position=[2, 1, 1]) == 0.75
    with pytest.raises(UserError, match="'merit' may be one"):
        mrr(session=[1, 1], item=["p3", "p2"], merit=[0.1, 0.9])
    with pytest.raises(UserError, match="own item ids"):
        mrr(session=[1, 2], item=["3", "7"])
