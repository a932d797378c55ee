import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from recbole_stchgat import UserError
from recbole_stchgat.data.logs import is_frame
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.rows import text_hash
from tests.data.logs.support import START, clicks_of, items_of, log_of, saved, shop

SHOP = shop()
TIMES = pd.to_datetime(SHOP["timestamp"], unit="s", utc=True)
FRAMES = {
    "pandas": SHOP,
    "nullable": SHOP.astype({"item_id": int}).convert_dtypes(),
    "backed by Arrow": SHOP.convert_dtypes(dtype_backend="pyarrow"),
    "categories": SHOP.astype("category"),
    "zoned": SHOP.assign(timestamp=TIMES.dt.tz_convert("Asia/Tokyo")),
    "index": SHOP.assign(timestamp=TIMES).set_index(["session_id", "timestamp"]),
    "mixed ids": SHOP.assign(
        item_id=[(str, int, float, np.int32)[n % 4](i) for n, i in enumerate(SHOP["item_id"])]
    ),
    "mixed times": SHOP.assign(timestamp=[t if t.second % 2 else str(t) for t in TIMES]),
    "odd columns": SHOP.assign(thing=object(), title="\ud83d", wave=1j).rename(columns={"wave": 3}),
    "Polars": pl.from_pandas(SHOP.assign(timestamp=TIMES)),
    "Polars categories": pl.from_pandas(SHOP).cast({"item_id": pl.Categorical}),
    "lazy": pl.from_pandas(SHOP).lazy(),
    "Arrow": pa.Table.from_pandas(SHOP),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_is_read_as_its_file_is(frame):
    before = frame.copy() if isinstance(frame, pd.DataFrame) else None
    assert is_frame(frame)
    assert clicks_of(frame) == clicks_of(saved(SHOP))
    assert before is None or before.equals(frame)


@pytest.mark.parametrize("session", [0, -1, "guest"])
@pytest.mark.parametrize("clicks", [1, 2, 9, 30])
@pytest.mark.parametrize("pause", [1, 86_400])
def test_one_session_is_taken_as_it_is(session, clicks, pause):
    times = START + pause * np.arange(clicks)
    frame = pd.DataFrame({"session": session, "item": 0, "time": times})
    assert clicks_of(frame) == {str(session): [("0", time - START) for time in times]}


def test_kept_columns_are_the_same_from_a_file_and_a_frame():
    frame = pd.DataFrame(
        {
            "session": 1,
            "item": list("abc"),
            "time": [START + 2, START, START + 1],
            "price": [1.5, None, 3],
            "device": ["phone", "tv", None],
            "new": [True, False, False],
        }
    )
    for source in (frame, saved(frame)):
        kept = log_of(source, keep_columns=["price", "device", "new"]).sessions.columns
        np.testing.assert_array_equal(kept["price"], [np.nan, 3, 1.5])
        assert kept["device"].tolist() == [text_hash("tv"), 0, text_hash("phone")]
        assert kept["new"].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("source", "message"),
    [(SHOP[:0], "no readable clicks"), (pd.DataFrame(), "No item column"), ([["a"]], "A log is")],
)
def test_what_holds_no_log(source, message):
    with pytest.raises(UserError, match=message):
        items_of(source)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("item_column", 3),
        ("time_format", "seconds"),
        ("encoding", "klingon"),
        ("session_gap_minutes", 0),
        ("session_gap_minutes", "30"),
        ("skip_bad_rows", "no"),
        ("keep_columns", 5),
    ],
)
def test_options_check_their_values(name, value):
    with pytest.raises(UserError, match=f"`{name}` must be"):
        LogOptions(**{name: value})
