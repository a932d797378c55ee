"""Lists, nested events, prefix rows, and the columns of well-known exports."""

import json

import pandas as pd
import pytest

from recbole_stchgat import UserError
from tests.data.logs.support import account_of, clicks_of, items_of, lists, log_of, saved, shop

SHOP = shop()
SESSIONS = lists(SHOP)


def json_lines(records):
    return saved("".join(json.dumps(record) + "\n" for record in records), "log.jsonl")


@pytest.mark.parametrize(
    "spell",
    [str, json.dumps, " ".join, "|".join, ", ".join, lambda items: str(list(map(int, items)))],
)
def test_a_row_per_session_with_its_list_as_text(spell):
    frame = pd.DataFrame({"items": list(map(spell, SESSIONS)), "country": "UK"})
    assert items_of(saved(frame)) == SESSIONS
    assert items_of(saved(frame.assign(session=frame.index))) == SESSIONS
    assert items_of(frame.rename(columns={"items": "path"}), item_column="path") == SESSIONS


def test_lists_of_items_and_of_times():
    frame = SHOP.groupby("session_id").agg(list)
    frame.to_parquet("log.parquet")
    assert clicks_of("log.parquet") == clicks_of(frame) == clicks_of(SHOP)
    assert clicks_of(saved(frame.reset_index())) == clicks_of(SHOP)
    assert clicks_of(SHOP.astype(str).groupby("session_id").agg(" ".join)) == clicks_of(SHOP)
    frame.iloc[3, 1].pop()
    with pytest.raises(UserError, match="row 3"):
        clicks_of(frame)


def test_earlier_items_and_the_next_as_numpy_writes_them():
    rows = [(str(items[:-1]).replace(",", ""), items[-1]) for items in SESSIONS]
    assert items_of(saved(pd.DataFrame(rows, columns=["prev_items", "next_item"]))) == SESSIONS


@pytest.mark.parametrize("longest_first", [False, True])
@pytest.mark.parametrize("id_per_row", [False, True])
def test_recboles_prefix_rows(longest_first, id_per_row):
    rows = [
        (session, " ".join(items[:end]), items[end])
        for session, items in enumerate(SESSIONS)
        for end in sorted(range(1, len(items)), reverse=longest_first)
    ]
    names = ["session_id:token", "item_id_list:token_seq", "item_id:token"]
    frame = pd.DataFrame(rows, columns=names)
    if id_per_row:
        frame[names[0]] = frame.index
    assert items_of(saved(frame.to_csv(sep="\t", index=False), "log.inter")) == SESSIONS


def test_prefix_rows_whose_history_is_cut_to_a_length():
    content = "session_id,item_id_list,item_id\n1,a,b\n1,a b,c\n1,b c,d\n1,c d,a\n"
    assert items_of(saved(content)) == [list("abcda")]


def test_otto():
    records = [
        {
            "session": session,
            "events": [
                {"aid": int(click.item_id), "ts": click.timestamp * 1000, "type": "clicks"}
                for click in clicks.itertuples()
            ],
        }
        for session, clicks in SHOP.groupby("session_id")
    ]
    assert clicks_of(json_lines(records)) == clicks_of(pd.DataFrame(records)) == clicks_of(SHOP)


def ga4_event(click, items):
    """Two visitors begin in each second, and so share `ga_session_id`."""
    number = int(click.session_id[1:])
    value = {"string_value": None, "int_value": str(1_700_000_000 + number // 2)}
    return {
        "event_date": "20240325",
        "event_timestamp": str(click.timestamp * 10**6),
        "event_name": "view_item" if items else "page_view",
        "event_params": [
            {"key": "page_title", "value": {"string_value": "Shop", "int_value": None}},
            {"key": "ga_session_id", "value": value},
        ],
        "user_id": None,
        "user_pseudo_id": f"{number}.1700000000",
        "device": {"category": "mobile"},
        "items": [{"item_id": item, "item_name": "Mug"} for item in items],
    }


def test_ga4_nested_and_flattened():
    clicks = list(SHOP.itertuples())
    events = [ga4_event(click, []) for click in clicks * 2]
    events += [ga4_event(click, [click.item_id]) for click in clicks]
    pd.DataFrame(events).to_parquet("log.parquet")
    flat = pd.DataFrame(events).drop(columns=["event_params", "items", "device"])
    flat["ga_session_id"] = [event["event_params"][1]["value"]["int_value"] for event in events]
    flat["item_id"] = [(event["items"] or [{}])[0].get("item_id", "(not set)") for event in events]
    for source in (json_lines(events), "log.parquet", pd.DataFrame(events), saved(flat)):
        assert items_of(source) == SESSIONS
        assert f"Left out {2 * len(SHOP)} rows with no item" in account_of(source)
    kept = log_of("log.jsonl", keep_columns="event_params.page_title,device.category")
    columns = [kept.sessions.columns[name] for name in kept.columns.kept]
    assert [len(set(values) - {0}) for values in columns] == [1, 1]


@pytest.mark.parametrize(
    ("names", "others"),
    [
        ("user_session product_id event_time", "user_id event_type category_id brand price"),
        ("InvoiceNo StockCode InvoiceDate", "CustomerID Description Quantity"),
    ],
)
def test_the_columns_of_rees46_and_online_retail(names, others):
    frame = SHOP.set_axis(names.split(), axis=1).assign(**dict.fromkeys(others.split(), 1))
    assert clicks_of(saved(frame)) == clicks_of(SHOP)
    account = account_of("log.csv")
    assert all(f"'{name}'" in account for name in others.split() if name != "Quantity")
    assert ("Columns not used: Quantity." in account) == ("Quantity" in others)
