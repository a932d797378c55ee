import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recbole_stchgat import UserError
from recbole_stchgat.data.logs.id_lists import read_ids
from recbole_stchgat.data.logs.ids import as_id
from tests.data.logs.support import account_of, items_of, lists, log_of, saved, shop

SHOP = shop()


@given(st.lists(st.integers(1, 2**53 - 1), min_size=1, max_size=5))
def test_a_whole_number_is_one_id_however_it_is_stored(numbers):
    expected = list(map(str, numbers))
    for kind in (int, float, str):
        frame = pd.DataFrame({"session": 1, "item": list(map(kind, numbers))})
        for source in (frame, saved(frame), saved(frame.to_parquet(), "log.parquet")):
            assert items_of(source) == [expected]
        assert [as_id(value) for value in frame["item"].to_numpy()] == expected


def test_only_the_spellings_of_a_float_are_joined():
    ids = ["7", "7.0", "007", "7.5", "1.10", "1e5", "4.00638100011e+11"]
    content = "session,item\n" + "".join(f"s,{name}\n" for name in ids)
    assert items_of(saved(content)) == [["7", "7", "007", "7.5", "1.10", "1e5", "400638100011"]]


@pytest.mark.parametrize("value", [None, True, 1.5, float("nan"), 2.0**60, ["a"]])
def test_what_is_no_id(value):
    with pytest.raises(UserError):
        as_id(value)


@pytest.mark.parametrize("column", ["session", "item"])
@pytest.mark.parametrize(
    "ids", [["1", "4.00638E+12"], ["1", "4,00638E+12"], [1, 2.0**60], np.float32([1, 214_500_001])]
)
def test_ids_that_have_lost_digits_are_refused(column, ids):
    with pytest.raises(UserError, match=f"row 1: the {column} id .* has been rounded"):
        items_of(pd.DataFrame({"session": "s", "item": "i", column: ids}))


@pytest.mark.parametrize("column", ["session_id", "item_id"])
@pytest.mark.parametrize("placeholder", ["NULL", "(not set)", "<NA>", "nan", "-1", "0", "", None])
def test_rows_with_a_placeholder_are_left_out_and_counted(column, placeholder):
    extra = SHOP[::4].assign(timestamp=SHOP["timestamp"] + 1, **{column: placeholder})
    name = saved(pd.concat([SHOP, extra]))
    assert items_of(name) == lists(SHOP)
    assert f"Left out {len(extra)} rows with no {column[:-3]}" in account_of(name)


def test_a_rare_na_and_an_ordinary_zero_are_ids():
    frame = SHOP.replace({"105": "NA", "s0": "0", "s1": "null"})
    assert items_of(saved(frame)) == lists(frame)
    counted_from_zero = SHOP.assign(item_id=(SHOP["item_id"].astype(int) - 115).clip(0).astype(str))
    assert items_of(counted_from_zero) == lists(counted_from_zero)


def test_the_user_may_say_which_ids_are_missing():
    frame = SHOP.replace(dict.fromkeys(map(str, range(100, 110)), "NA"))
    assert items_of(frame, missing_ids=()) == lists(frame)
    assert sum(map(len, items_of(SHOP, missing_ids="105"))) == (SHOP["item_id"] != "105").sum()


def test_a_session_without_items_can_still_be_answered():
    log = log_of(saved("session,item\na,(not set)\nb,x\nb,(not set)\n")).with_empty_sessions()
    assert list(log.session_names()) == ["b", "a"]
    assert log.sessions.clicks.lengths.tolist() == [1, 0]


ODD = ['12"', '"quoted"', "a,b", "two\nlines", "007", "NA"]


@pytest.mark.parametrize("header", [True, False])
def test_a_list_of_ids_as_a_spreadsheet_saves_it(header):
    frame = pd.DataFrame({"item_id": ODD})
    content = frame.to_csv(index=False, header=header, lineterminator="\r\n")
    assert read_ids(saved("\ufeff" + content)) == ODD


def test_other_lists_of_ids():
    assert read_ids(saved('12"\n\n a,b \n"open\n7.0\n7\n')) == ['12"', "a,b", '"open', "7"]
    assert read_ids(saved("")) == []
    frame = pd.DataFrame({"title": "mug", "sku": ODD})
    frame.to_excel("ids.xlsx", index=False)
    others = [saved(frame), saved(frame.to_parquet(), "ids.parquet"), "ids.xlsx"]
    for source in (frame, frame["sku"], pd.Index(ODD), pl.Series(ODD), *others):
        assert read_ids(source) == ODD
    with pytest.raises(UserError, match="one column"):
        read_ids(frame.rename(columns={"sku": "thing"}))
