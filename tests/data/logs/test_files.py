"""Folders, archives and the formats other than delimited text."""

import gzip
import io
import json
import tarfile
import zipfile
from datetime import time

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from recbole_stchgat import UserError
from recbole_stchgat.data.logs import limits
from tests.data.logs.support import account_of, clicks_of, items_of, lists, saved, shop

SHOP = shop()
FIRST, SECOND = (part.to_csv(index=False).encode() for part in (SHOP[:101], SHOP[101:]))


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def folder(members):
    for name, content in members.items():
        saved(content, f"logs/{name}")
    return "logs"


CONTAINERS = {
    "folder": folder,
    "zip": lambda members: saved(zipped(members), "log.zip"),
    "tar.gz": lambda members: saved(tarred(members), "log.tar.gz"),
    "tgz": lambda members: saved(tarred({f"./{n}": c for n, c in members.items()}), "log.tgz"),
    "zip in zip": lambda members: saved(zipped({"inner.zip": zipped(members)}), "log.zip"),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_every_member_is_read_and_nothing_else(container):
    extras = {"README.txt": b"Hello", "__MACOSX/._a.csv": b"\0", "_SUCCESS": b"", "none.csv": b""}
    parts = {"a.csv": FIRST, "later/b.csv.gz": gzip.compress(SECOND), "c.csv": b"session,item,ts\n"}
    source = container(parts | extras)
    assert clicks_of(source) == clicks_of(SHOP)
    assert "not logs: README.txt" in account_of(source)


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_a_bad_row_is_named_by_its_member_and_line(container):
    source = container({"a.csv": FIRST, "b.csv": b"session,item,time\nx,y,never\n"})
    with pytest.raises(UserError, match=r"b\.csv, line 2: cannot read 'never'"):
        items_of(source)


def test_files_may_differ_in_format_names_and_types():
    other = SHOP[101:].astype({"item_id": float}).set_axis(["visit", "sku", "ts"], axis=1)
    paths = [saved(FIRST, "a.csv"), saved(other.to_parquet(), "b.parquet"), "./a.csv"]
    assert clicks_of(paths) == clicks_of(SHOP)


def test_files_without_times_are_read_in_the_order_of_their_numbers():
    untimed = SHOP.drop(columns="timestamp")
    assert items_of(folder({"part-10": untimed[101:], "part-2": untimed[:101]})) == lists(SHOP)


def test_a_file_of_another_kind_among_the_logs_is_named():
    with pytest.raises(UserError, match=r"items\.csv: No session column"):
        items_of(folder({"a.csv": FIRST, "items.csv": b"item,title\n1,mug\n"}))


def test_partitioned_parquet():
    days = pd.to_datetime(SHOP["timestamp"], unit="s").dt.strftime("%Y-%m-%d")
    SHOP.assign(date=days).to_parquet("by-day", partition_cols=["date"])
    SHOP.to_parquet("by-item", partition_cols=["item_id"])
    assert clicks_of("by-day") == clicks_of("by-item") == clicks_of(SHOP)


def test_parquet_with_unusual_types():
    table = pa.table(
        {
            "session": pa.array(["a", "a"], pa.string_view()),
            "item": pa.array([b"x", b"y"]),
            "day": pa.array([19_807, 19_807], pa.date32()),
            "clock": [time(12, 0, 5), time(12, 0, 1)],
            "since": pa.array([5, 1], pa.duration("s")),
        }
    )
    pyarrow.parquet.write_table(table, "log.parquet")
    assert clicks_of("log.parquet", time_column="day+clock") == {"a": [("y", 1), ("x", 5)]}
    assert items_of("log.parquet", time_column="since") == [["y", "x"]]
    with pytest.raises(UserError, match=r"DATE\+TIME"):
        items_of("log.parquet", time_column="clock")


def test_a_workbook_over_several_sheets():
    typed = SHOP.astype({"item_id": int, "timestamp": "datetime64[s]"})
    with pd.ExcelWriter("log.xlsx") as book:
        pd.DataFrame({"note": ["Exported in March"]}).to_excel(book, sheet_name="About")
        typed[:101].to_excel(book, sheet_name="One", index=False, startrow=2, startcol=1)
        typed[101:].to_excel(book, sheet_name="Two", index=False)
    assert clicks_of("log.xlsx") == clicks_of(SHOP)
    assert "sheet 'About'" in account_of("log.xlsx")


RECORDS = SHOP.to_dict("records")
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.ndjson", LINES),
        ("log.json", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("log.json.gz", gzip.compress(LINES.encode())),
        ("log.jsonl", LINES.replace('"item_id": "105"', '"item_id": 105')),
        ("log.json", json.dumps(RECORDS, indent=2)),
        ("log.json", json.dumps({"count": 3, "data": RECORDS}, indent=2)),
    ],
    ids=range(6),
)
def test_json(name, content):
    assert clicks_of(saved(content, name)) == clicks_of(SHOP)


def test_a_line_of_json_that_is_cut_off():
    name = saved(LINES + '{"session_id": "s', "log.jsonl")
    with pytest.raises(UserError, match=f"line {len(SHOP) + 1}"):
        items_of(name)
    assert items_of(name, skip_bad_rows=True) == lists(SHOP)


@pytest.mark.parametrize(
    "name", ["a.zip", "a.tar", "a.gz", "a.parquet", "a.xlsx", "a.json", "a.7z"]
)
def test_a_file_that_is_not_what_its_ending_says(name):
    with pytest.raises(UserError, match=name):
        items_of(saved("not that", name))


def test_limits_on_archives_and_nesting(monkeypatch):
    monkeypatch.setattr(limits, "ANY_EXPANSION_BYTES", 1000)
    swollen = b"session,item\n" + b"a,b\n" * 500_000
    deep = zipped({"a.csv": FIRST})
    for _ in range(limits.MAX_ARCHIVE_DEPTH):
        deep = zipped({"a.zip": deep})
    files = {
        "swollen.csv.gz": gzip.compress(swollen),
        "swollen.zip": zipped({"a.csv": swollen}),
        "swollen.tgz": tarred({"a.csv": swollen}),
        "deep.zip": deep,
        "deep.jsonl": '{"item": ' + "[" * 50_000 + "]" * 50_000 + "}\n",
    }
    for name, content in files.items():
        with pytest.raises(UserError, match="over the limit"):
            items_of(saved(content, name))
