"""Small logs, and reading them into plain Python values."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from recbole_stchgat.data.logs.clicks import read_log
from recbole_stchgat.data.logs.options import LogOptions

NOON = datetime(2024, 3, 25, 12, tzinfo=UTC)
START = int(NOON.timestamp())


def shop(sessions=60, seed=0):
    """Sessions of 2 to 5 clicks on the items 100 to 129, four hours apart."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"s{session}", str(item), START + session * 14_400 + step * 37)
        for session in range(sessions)
        for step, item in enumerate(rng.choice(30, rng.integers(2, 6), replace=False) + 100)
    ]
    return pd.DataFrame(rows, columns=["session_id", "item_id", "timestamp"])


def lists(frame):
    """The items of each of a clean frame's sessions."""
    return [list(items) for _, items in frame.groupby("session_id", sort=False)["item_id"]]


def saved(content, name="log.csv"):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def log_of(source, **options):
    return read_log(source, LogOptions(**options))


def items_of(source, **options):
    log = log_of(source, **options)
    return [[log.items[item] for item in clicks] for clicks in log.sessions.clicks.tolist()]


def clicks_of(source, **options):
    """Each session's clicks, with their seconds after noon."""
    log = log_of(source, **options)
    seconds = iter((log.sessions.times - START).round(3).tolist())
    clicks = ([(log.items[i], next(seconds)) for i in s] for s in log.sessions.clicks.tolist())
    return dict(zip(log.session_names(), clicks, strict=True))


def account_of(source, **options):
    return "\n".join(log_of(source, **options).describe())
