import numpy as np
import pandas as pd
import pytest

from recbole_stchgat import UserError
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.preparation import all_sessions, prepare_split
from tests.data.logs.support import START, lists, saved, shop

SHOP = shop(200)
UNTIMED = SHOP.drop(columns="timestamp")


def prepared(source, **arguments):
    return prepare_split(source, LogOptions(), **arguments)[0]


def named(split, sessions):
    return [[split.tokens[item] for item in clicks] for clicks in sessions.clicks.tolist()]


@pytest.mark.parametrize("clicks", [100, 2000])
def test_a_bot_changes_nothing_and_is_counted(clicks):
    times = np.linspace(START, SHOP["timestamp"].max() + 86_400, clicks).round()
    bot = pd.DataFrame({"session_id": "bot", "item_id": "100", "timestamp": times})
    split, lines = prepare_split(pd.concat([SHOP, bot]), LogOptions(session_gap_minutes=1000))
    assert split.fingerprint == prepared(SHOP).fingerprint
    assert f"Dropped {clicks:,} clicks and 1 session" in "\n".join(lines)


def test_a_session_that_would_outweigh_a_small_test_period_is_dropped():
    times = SHOP["timestamp"].max() + np.arange(60)
    bot = pd.DataFrame({"session_id": "bot", "item_id": "100", "timestamp": times})
    assert prepared(pd.concat([SHOP, bot])).test.clicks.lengths.max() <= 5


def test_a_log_without_times_is_cut_in_file_order():
    split = prepared(UNTIMED)
    assert named(split, split.train) == lists(SHOP)[:180]
    assert named(split, split.test) == lists(SHOP)[180:]
    later = shop(20, seed=1).drop(columns="timestamp")
    split = prepared(UNTIMED, test_log=later)
    assert named(split, split.test) == lists(later)


def test_a_layout_alone_does_not_ask_for_the_benchmarks_preparation():
    times = pd.to_datetime(SHOP["timestamp"], unit="s").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    rare = SHOP["item_id"].where(SHOP.index % 9 > 0, SHOP.index.astype(str))
    rows = pd.concat([SHOP["session_id"].str[1:], times, rare], axis=1).assign(event="view")
    log = saved(rows.to_csv(index=False, header=False))
    own = prepared(log, name="shop")
    assert len(own.train.items) + len(own.test.items) == len(SHOP)
    benchmark = prepared(log, protocol="benchmark").fingerprint
    assert prepared(log, name="yoochoose").fingerprint == benchmark != own.fingerprint


@pytest.mark.parametrize("frame", [SHOP, UNTIMED])
def test_all_sessions_are_training_and_keep_their_columns(frame):
    frame = frame.assign(price=frame["item_id"].astype(float))
    split, _ = all_sessions(frame, LogOptions(keep_columns=["price"]))
    assert (named(split, split.train), len(split.test)) == (lists(SHOP), 0)
    assert split.train.columns["price"].tolist() == frame["price"].tolist()


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (SHOP, {"test_days": 0}, "`test_days` must be"),
        (SHOP, {"min_item_clicks": 1.5}, "`min_item_clicks` must be"),
        (SHOP, {"protocol": "fair"}, "`protocol` must be"),
        (SHOP, {"latest_share": 2}, "`latest_share` must be"),
        (SHOP, {"latest_share": 0.5}, "belongs to"),
        (SHOP, {"test_days": 1, "test_log": SHOP}, "not both"),
        (SHOP, {"test_log": UNTIMED}, "Only one"),
        (UNTIMED, {"test_log": UNTIMED}, "in both logs"),
        (UNTIMED, {"test_days": 1}, "no dates"),
        (UNTIMED, {"protocol": "benchmark"}, "no dates"),
    ],
)
def test_mistakes(source, arguments, message):
    with pytest.raises(UserError, match=message):
        prepared(source, **arguments)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("globo-five-days.parquet", "1,085,501 clicks in 384,393 sessions"),
        ("online-retail-by-day.zip", "161,902 clicks in 8,003 sessions"),
        ("retailrocket-week.tsv", "38,577 clicks in 12,213 sessions"),
    ],
)
def test_real_logs_need_no_option(name, read, real_data):
    account = "\n".join(prepare_split(real_data / "logs" / name, LogOptions())[1])
    assert read in account
    assert "bots" not in account
