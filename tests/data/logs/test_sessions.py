"""Which clicks make a session: duplicates, shared and reused ids, and times that are only steps."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recbole_stchgat import UserError
from tests.data.logs.support import (
    START,
    account_of,
    clicks_of,
    items_of,
    lists,
    log_of,
    saved,
    shop,
)

SHOP = shop()
SESSIONS = lists(SHOP)
NUMBER = SHOP["session_id"].str[1:].astype(int)
STEP = SHOP.groupby("session_id").cumcount()
DATES = SHOP.assign(timestamp=pd.to_datetime(SHOP["timestamp"], unit="s").dt.strftime("%Y-%m-%d"))


@given(st.integers(0, 1000), st.floats(0, 1))
def test_neither_row_order_nor_duplicates_change_a_log(seed, share):
    copies = SHOP.sample(frac=share, random_state=seed)
    frame = pd.concat([SHOP, copies]).sample(frac=1, random_state=seed)
    assert clicks_of(frame) == clicks_of(SHOP)
    assert (f"Dropped {len(copies)} duplicate" in account_of(frame)) == bool(len(copies))


def test_two_events_in_one_second_are_no_duplicates():
    frame = pd.DataFrame({"session": 1, "item": 5, "ts": START, "type": ["view", "cart", "cart"]})
    assert items_of(frame) == [["5", "5"]]


@pytest.mark.parametrize("frame", [DATES, SHOP.drop(columns="timestamp")], ids=["dates", "none"])
def test_without_exact_times_only_a_copied_stretch_is_dropped(frame):
    revisits = pd.concat([frame, frame]).iloc[np.argsort([*NUMBER, *NUMBER], kind="stable")]
    assert sorted(items_of(revisits)) == sorted(items * 2 for items in SESSIONS)
    assert items_of(pd.concat([frame, frame[NUMBER >= 54]])) == items_of(frame)


def test_sessions_that_are_numbered_per_user():
    frame = SHOP.assign(user_id=NUMBER % 14, session_id=NUMBER // 14 + 1)
    assert items_of(frame) == SESSIONS
    assert list(clicks_of(frame))[:2] == ["0/1", "1/1"]
    assert items_of(frame.drop(columns="timestamp")) == SESSIONS
    logs_in = frame.assign(user_id=frame["user_id"].where(STEP > 0))
    assert items_of(logs_in) == SESSIONS


@pytest.mark.parametrize("before", [None, "guest", "anonymous-" + SHOP["session_id"]])
def test_a_visitor_who_logs_in_stays_one_session(before):
    frame = SHOP.assign(user_id=(NUMBER % 9).astype(str).where(STEP > 0, before))
    assert clicks_of(frame) == clicks_of(SHOP)


def test_naming_both_columns_always_tells_users_apart():
    frame = pd.DataFrame({"visit": 1, "who": list("aabb"), "item": list("wxyz")})
    assert items_of(frame, session_column="visit", user_column="who") == [["w", "x"], ["y", "z"]]


@pytest.mark.parametrize("ids", [NUMBER % 6, NUMBER.where(NUMBER % 6 > 0, 99)], ids=["all", "one"])
def test_a_session_id_that_comes_back_every_day_is_cut_apart(ids):
    frame = SHOP.assign(session_id=ids)
    assert items_of(frame) == SESSIONS
    assert len(clicks_of(frame)) == len(SESSIONS)  # each has a name of its own
    assert len(items_of(frame, session_gap_minutes=np.inf)) == ids.nunique()


def test_a_tab_left_open_overnight_stays_one_session():
    frame = SHOP.copy()
    frame.loc[len(frame) - 1, "timestamp"] += 50_000
    assert items_of(frame) == SESSIONS


def test_files_without_times_that_each_number_their_sessions():
    frame = SHOP.assign(session_id=NUMBER % 30).drop(columns="timestamp")
    paths = [saved(frame[NUMBER < 30], "a.csv"), saved(frame[NUMBER >= 30], "b.csv")]
    assert items_of(paths) == SESSIONS


@pytest.mark.parametrize("steps", [STEP, STEP + 1, STEP * 41.5, STEP * 20_000 + NUMBER * 7])
def test_times_that_count_from_each_sessions_start_give_only_the_order(steps):
    backwards = SHOP.assign(timestamp=steps).iloc[np.lexsort((-STEP, NUMBER))]
    assert items_of(backwards) == SESSIONS
    assert not log_of(backwards).sessions.has_times


def test_a_click_long_after_all_others_is_a_bad_row():
    frame = SHOP.copy()
    frame.loc[7, "timestamp"] += 200 * 86_400
    with pytest.raises(UserError, match=r"line 9: .* far from the log's others"):
        items_of(saved(frame))
    assert items_of(frame, skip_bad_rows=True) == lists(SHOP.drop(7))


def test_an_unrecognised_time_column_is_not_ignored_unasked():
    frame = SHOP.rename(columns={"timestamp": "seen"})
    with pytest.raises(UserError, match="time_column='seen'"):
        items_of(frame)
    assert items_of(frame, time_column="none") == SESSIONS
