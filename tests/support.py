"""Generated logs and small models for the tests."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from recbole_stchgat.cli.main import main
from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.models.build import build_model
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.registry import MODEL_NAMES, find_model
from recbole_stchgat.settings.models import RecipeUse
from recbole_stchgat.training.spec import training_settings

QUICK = {
    "embedding_size": 16,
    "epochs": 2,
    "min_steps_per_epoch": 25,
    "warmup_steps": 2,
    "learning_rate": 0.02,
    "item_learning_rate": 0.03,
    "category_count": 6,
    "category_top_items": 3,
    "negatives": 64,
    "rerank_candidates": 30,
}
START = 1_700_000_000
TRAINABLE = [name for name in MODEL_NAMES if not find_model(name).refusal]
TAKE_RECIPE = [name for name in MODEL_NAMES if find_model(name).recipe is RecipeUse.ON_REQUEST]


def model_class(name):
    return find_model(name).model_class


def gather_settings(model, preset=None, files=(), overrides=None):
    return training_settings(model, preset, files, overrides).values


def stchgat(*arguments):
    """The command's exit status."""
    try:
        return main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return stop.code


def flags(settings):
    return [f"--{key}={value}" for key, value in settings.items()]


def shop_log(sessions=2000, items=150, seed=0, random_clicks=False):
    """Shoppers mostly walk to a nearby item, and now and then go back to the one before."""
    rng, rows = np.random.default_rng(seed), []
    for session in range(sessions):
        time, path = START + session * 600.0, [rng.integers(items)]
        for _ in range(rng.integers(1, 7)):
            if random_clicks:
                path.append(rng.integers(items))
            elif len(path) > 1 and rng.random() < 0.3:
                path.append(path[-2])
            else:
                path.append((path[-1] + rng.integers(1, 5)) % items)
        for item in path:
            rows.append((f"s{session}", f"p{item}", time := time + rng.integers(1, 200)))
    return pd.DataFrame(rows, columns=["session_id", "item_id", "timestamp"])


def shop_rows(first, stop, shortest=1):
    """The prefixes of some of the shop's sessions, each with its target, longest first."""
    sessions = shop_log(stop).groupby("session_id", sort=False)["item_id"].agg(list)[first:]
    return [clicks[:n] for clicks in sessions for n in range(len(clicks), shortest, -1)]


def write_atomic_rows(name, parts):
    """As RecBole's pre-split files, in which each row has an id of its own."""
    (folder := Path("dataset", name)).mkdir(parents=True)
    for part, rows in parts.items():
        lines = [f"{n}\t{' '.join(row[:-1])}\t{row[-1]}" for n, row in enumerate(rows)]
        header = "session_id:token\titem_id_list:token_seq\titem_id:token"
        (folder / f"{name}.{part}.inter").write_text("\n".join([header, *lines]))


def timed(lists, times):
    sessions = Sessions.from_lists(lists)
    return Sessions(sessions.clicks, np.array([t for part in times for t in part], float))


def random_sessions(count, items, seed=0, longest=9, overlap=True):
    """Timed sessions with many repeats. With `overlap`, some begin before others have ended."""
    rng = np.random.default_rng(seed)
    lists = [rng.integers(1, items, rng.integers(2, longest + 1)).tolist() for _ in range(count)]
    spacing = 40 if overlap else 10_000
    times = [
        n * spacing + rng.integers(0, 60, len(clicks)).cumsum() for n, clicks in enumerate(lists)
    ]
    return timed(lists, times).in_order()


def make_dataset(sessions, items, model="STCHGAT", preset=None, device="cpu", **settings):
    config = RunConfig(training_settings(model, preset, (), settings), "test")
    config["device"] = torch.device(device)
    tokens = ["[PAD]", *map(str, range(1, items))]
    return SessionDataset(config, sessions, tokens, History(sessions, items))


def make_model(dataset, seed=0, noise=0.3):
    """`noise` moves every weight off its start, where some parts have no effect yet."""
    torch.manual_seed(seed)
    model = build_model(dataset.config, dataset)
    for weight in model.parameters():
        weight.data += noise * torch.randn_like(weight)
    return model


def code_blocks(page, language):
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
