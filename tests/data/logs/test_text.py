import bz2
import gzip
import io
import lzma
import zipfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recbole_stchgat import UserError
from recbole_stchgat.data.logs import limits
from tests.data.logs.support import NOON, account_of, clicks_of, saved

ROWS = [("a", "NA", 0), ("b", "007", 60), ("a", "null", 120), ("b", "7", 180), ("a", "NA", 240)]
EXPECTED = {"b": [("007", 60), ("7", 180)], "a": [("NA", 0), ("null", 120), ("NA", 240)]}


def text(spell=datetime.isoformat, header="session_id,item_id,timestamp", separator=","):
    rows = [header.split(","), *([s, i, spell(NOON + timedelta(seconds=t))] for s, i, t in ROWS)]
    return "".join(separator.join(row) + "\n" for row in rows)


def read(content, name="log.csv", **options):
    return clicks_of(saved(content, name), **options)


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("log.csv", content)
    return buffer.getvalue()


SPELLINGS = {
    "ISO with a zone": lambda t: t.astimezone(timezone(timedelta(hours=t.minute))).isoformat(),
    "ISO with Z": lambda t: f"{t:%Y-%m-%dT%H:%M:%S}.000Z",
    "with and without a zone": lambda t: (
        t.astimezone(timezone(timedelta(hours=9))) if t.minute % 2 else t.replace(tzinfo=None)
    ).isoformat(),
    "seconds left out": lambda t: f"{t:%d/%m/%Y %H:%M}" + ":00" * (t.minute % 2),
    "BigQuery": lambda t: f"{t:%Y-%m-%d %H:%M:%S} UTC",
    "no zone": lambda t: f"{t:%Y-%m-%d %H:%M}",
    "slashes": lambda t: f"{t:%Y/%m/%d %H:%M:%S}",
    "day first": lambda t: f"{t:%d.%m.%Y %H:%M}",
    "month first": lambda t: f"{t:%m/%d/%Y %I:%M:%S %p}",
    "month name": lambda t: f"{t:%d %b %Y %H:%M}",
    "compact": lambda t: f"{t:%Y%m%d%H%M%S}",
    "compact minutes": lambda t: f"{t:%Y%m%d%H%M}",
    "seconds": lambda t: str(t.timestamp()),
    "decimal comma": lambda t: f"{t.timestamp():.0f},0",
    "milliseconds": lambda t: f"{t.timestamp():.0f}000",
    "microseconds": lambda t: f"{t.timestamp():.0f}000000",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_time(spelling):
    assert read(text(SPELLINGS[spelling], separator=";")) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        *(text(separator=separator) for separator in ["\t", "|", " ", ", "]),
        text(header="Session ID,ProductId,EVENT_TIME"),
        text(header="session_id:token,item_id:token,timestamp:float", separator="\t"),
        "\ufeff" + text().replace("\n", "\r\n"),
        text().replace("\n", "\r"),
        text().rstrip(),
        text(separator="::"),
        text().replace("b,7,", "\ufeffsession_id,item_id,timestamp\nb,7,"),
        text(lambda t: f"{t:%Y-%m-%d,%H:%M}", header="session,item,date,time"),
        text(lambda t: f"{t:%Y%m%d},{t.timestamp()}", header="session,item,event_date,ts"),
        text().replace("\n", ',"one,\ntwo, three, four, five"\n'),
        text().replace("\n", "\n\n,,\n  \n"),
        "Session item export, March\n\n" + text(),
        "Clicks,,\n,,\n" + text(),
        "sep=;\n" + text(separator=";"),
        text().replace("\n", ',"two\nlines, quoted"\n').replace("a,", '"a",'),
    ],
)
def test_files_as_people_save_them(content):
    assert read(content) == EXPECTED


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped}


@pytest.mark.parametrize("ending", PACKERS)
def test_compressed_files_whole_and_cut_off(ending):
    assert read(PACKERS[ending](text().encode()), f"log.csv.{ending}") == EXPECTED
    long = text() + "".join(f"s{n},i{n},{NOON.isoformat()}\n" for n in range(40_000))
    with pytest.raises(UserError, match="cut off"):
        read(PACKERS[ending](long.encode())[:-40], f"log.csv.{ending}")


def test_parquet_with_its_own_types():
    times = [NOON.astimezone(timezone(timedelta(hours=2))) + timedelta(seconds=s) for s in (5, 0)]
    table = pd.DataFrame({"session": [1, 1], "item": pd.Categorical(["007", "NA"]), "time": times})
    assert read(table.to_parquet(), "log.parquet") == {"1": [("NA", 0), ("007", 5)]}


def test_options_for_what_cannot_be_known():
    assert read(text().encode("utf-16"), encoding="utf-16") == EXPECTED
    assert read(text().split("\n", 1)[1], header="session,item,time") == EXPECTED
    names = {"session_column": "X", "item_column": "y", "time_column": "z"}
    assert read(text(header="x,y,z"), **names) == EXPECTED
    two_columns = text(lambda t: f"{t:%Y-%m-%d,%H:%M}", header="session,item,date,time")
    assert read(two_columns, time_column="date+time") == EXPECTED
    assert read("session,item,time\na,x,45376.75\n", time_format="days") == {"a": [("x", 21600)]}
    ambiguous = "session,item,time\na,x,01/04/2024\n"
    assert read(ambiguous, time_format="%d/%m/%Y") == {"a": [("x", 6.5 * 86400)]}


@given(st.permutations(range(6)))
def test_a_millisecond_keeps_the_order_whatever_the_rows(order):
    rows = "".join(f"s{n % 2},{n},{NOON.timestamp():.0f}00{n}\n" for n in order)
    sessions = read("session,item,time\n" + rows)
    assert [[item for item, _ in clicks] for clicks in sessions.values()] == [
        list("024"),
        list("135"),
    ]


def test_equal_times_keep_the_order_of_the_file():
    sessions = read("session,item,time\ns,c,5\ns,a,5\ns,z,1\ns,b,5\n")
    assert [item for item, _ in sessions["s"]] == list("zcab")


def test_the_user_is_told_when_row_order_decides():
    Path("log.csv").write_text("session,item,date\ns,a,2024-01-02\ns,b,2024-01-02\n")
    assert "100% of the clicks" in account_of("log.csv")


def test_a_pause_ends_a_users_session():
    sessions = read("user,item,time\nu,a,0\nu,b,1800\nu,c,3601\nv,d,3000\n")
    assert {name: [i for i, _ in clicks] for name, clicks in sessions.items()} == {
        "u#1": ["a", "b"],
        "v#1": ["d"],
        "u#2": ["c"],
    }


BAD_ROWS = {
    "c,x,yesterday\n": "line 9: cannot read 'yesterday'",
    "c,x,now\n": "line 9: cannot read 'now'",
    "c,x,\n": "line 9: 'timestamp' is empty",
    f"c,,{NOON}\n": "line 9: 'item_id' is empty",
    "c,x,2099-12-31T00:00:00\n": "line 9: .* in the future",
    "c,x,1970-01-01T00:00:00\n": "line 9: .* far from",
    "c,x\n": "line 9: 2 fields",
    f"c,x,{NOON},more\n": "line 9: 4 fields",
}


@pytest.mark.parametrize("row", BAD_ROWS)
def test_a_bad_row_is_named_by_its_line_or_skipped_on_request(row):
    content = "Title\n" + text() + "\n" + row
    with pytest.raises(UserError, match=BAD_ROWS[row]):
        read(content)
    assert read(content, skip_bad_rows=True) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("session,item,time\n", "no readable clicks"),
        (text(header="session,thing,time"), "`item_column`.*session, thing, time"),
        (text(header="session,item,when"), "time_column='when'"),
        ("session,item_id,product_id,time\na,1,2,3\n", "'item_id' or 'product_id'"),
        ("session,item,time\na,x,01/04/2024\n", "which part is the day"),
        ("session,item,time\na,x,24-03-01 10:00\n", "which part is the day"),
        ("user,item,time\n" + "NULL,x,1\n" * 60, "60 rows with no user"),
        ("session,item,time\na,x,45376.5\n", "time_format='days'"),
        ("session,item,time\na,x,12:30:05\n", "No value of 'time', such as '12:30:05'"),
        ("session,item,time\na,x,1700000000\na,y,1700000001\na,z,1700000002000\n", "line 4"),
        ('session,item,time,note\na,x,1,"open\na,y,2,\n', "line 2: a quotation mark"),
        (text().split("\n", 1)[1], "no header"),
        ("session,item,time\na,x,1.71137E+12\n", "rounded by a spreadsheet"),
        ("1::101::4::1700000000\n", "header='session,item,other,time'"),
        ("session,item,time\na,x,240305011336\n", "time_format='%y%m%d%H%M%S'"),
        ("session,item,time\na,x,24/03/05 02:27:13\n", "time_format='%y/%m/%d %H:%M:%S'"),
        (text().encode("utf-16"), "`encoding"),
        (text().replace("null", "é").encode("latin-1"), "`encoding"),
    ],
)
def test_unreadable_logs_name_their_cause(content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize("pattern", ["%y/%m/%d %H:%M:%S", "%d/%m/%y %H:%M:%S"])
def test_a_year_of_two_digits_is_told_from_the_day(pattern):
    days = [NOON - timedelta(days=n) for n in range(20, 0, -1)]
    rows = "".join(f"s{day.day},x,{day:{pattern}}\n" for day in days)
    times = [clicks[0][1] / 86400 for clicks in read("session,item,time\n" + rows).values()]
    assert times == list(range(-20, 0))


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("closing", ['12" single', 'single 12"', "mug"])
@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("swallowed", [1, 3])
def test_a_stray_quotation_mark_loses_no_row(separator, closing, skip, swallowed):
    titles = ["title", '"Weird Al', "mug", "mug", "mug", "mug"]
    titles[1 + swallowed] = closing
    lines = text(separator=separator).splitlines()
    content = "".join(f"{t}{separator}{line}\n" for line, t in zip(lines, titles, strict=True))
    with pytest.raises(UserError, match=r"line 2: a quotation mark.*literal_quotes"):
        read(content, skip_bad_rows=skip)
    assert read(content, literal_quotes=True) == EXPECTED


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(UserError, match="over the limit"):
        read(text())
