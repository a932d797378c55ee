"""STCHGAT inside RecBole's own data set, loaders and Trainer."""

import sys
from pathlib import Path

import numpy as np
import pytest
import recbole.config
import torch
from recbole.data import create_dataset, data_preparation
from recbole.trainer import Trainer

from recbole_stchgat import STCHGAT, Config, UserError
from tests.support import code_blocks, shop_log, shop_rows, write_atomic_rows

SETTINGS = {"load_col": {"inter": ["user_id", "item_id", "timestamp"]}, "MAX_ITEM_LIST_LENGTH": 3}


@pytest.fixture(autouse=True)
def atomic_shop(monkeypatch, own_working_folder):
    monkeypatch.setattr(sys, "argv", ["script.py"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")  # RecBole's Config sets it; this undoes that
    log = shop_log(sessions=600)
    log["timestamp"] -= log["timestamp"].min()  # exact in RecBole's float32
    Path("dataset/shop").mkdir(parents=True)
    header = ["user_id:token", "item_id:token", "timestamp:float"]
    log.to_csv("dataset/shop/shop.inter", sep="\t", index=False, header=header)
    return log


def test_the_script_in_the_docs(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["script.py", "--dataset=shop", "--train_batch_size=64"])
    (script,) = code_blocks("recbole.md", "python")
    exec(script.replace('dataset="ml-100k"', "dataset=None"), names := {})
    assert names["result"]["hit@20"] > 0.6  # chance is 0.13


def test_a_held_out_row_never_finds_its_own_session(atomic_shop):
    config = Config(STCHGAT, "shop", config_dict=SETTINGS)
    train, _, test = data_preparation(config, create_dataset(config))
    model = STCHGAT(config, train.dataset)
    past, tokens = model.dataset.history, train.dataset.field2id_token

    sessions = atomic_shop.groupby("session_id")
    clicks = {
        tuple(items[:-2] if len(items) > 3 else items[:2])
        for items in sessions["item_id"].agg(list)
    }
    assert {tuple(tokens["item_id"][s]) for s in past.sessions.clicks.tolist()} == clicks

    rows = test.dataset.inter_feat
    began = sessions["timestamp"].min()[tokens["user_id"][rows["user_id"]]].to_numpy()
    assert (model.dataset.read(rows).horizons == [(past.ends < time).sum() for time in began]).all()


def test_recboles_own_config_works_where_it_can_be_built(monkeypatch):
    """It knows none of our defaults, and asks the loader for negatives."""

    class Stock(recbole.config.Config):
        compatibility_settings = Config.compatibility_settings

    config = Stock(STCHGAT, "shop", config_dict=dict(SETTINGS))
    train, _, _ = data_preparation(config, create_dataset(config))
    model, batch = STCHGAT(config, train.dataset), next(iter(train))
    assert len(batch) == min(len(train.dataset), config["train_batch_size"])
    assert np.isfinite(model.calculate_loss(batch).item())
    assert model.full_sort_predict(batch).shape == torch.Size([len(batch), 151])


def pre_split(model, **changes):
    """Some of its prefixes are longer than the limit."""
    write_atomic_rows(
        "rows",
        {"train": shop_rows(0, 500), "valid": shop_rows(500, 550), "test": shop_rows(550, 600)},
    )
    settings = {
        "USER_ID_FIELD": "session_id",
        "load_col": None,
        "benchmark_filename": ["train", "valid", "test"],
        "alias_of_item_id": ["item_id_list"],
        "MAX_ITEM_LIST_LENGTH": 3,
        "train_batch_size": 64,
        "learning_rate": 0.01,
        "epochs": 2,
    }
    config = Config(model, "rows", config_dict=settings | changes)
    train, _, test = data_preparation(config, create_dataset(config))
    return config, config.model_class(config, train.dataset), train, test


@pytest.mark.parametrize("name", ["STCHGAT", "GCEGNN"])
def test_pre_split_files(name):
    config, model, train, test = pre_split(name)
    (trainer := Trainer(config, model.to(config["device"]))).fit(train, saved=False)
    assert trainer.evaluate(test, load_best_model=False)["hit@10"] > 0.5  # chance is 0.07

    own = np.arange(500).repeat(model.dataset.sessions.clicks.lengths - 1)
    rows = train.dataset.inter_feat
    numbers = train.dataset.id2token("session_id", rows["session_id"]).astype(int)
    assert (model.dataset.read(rows).horizons == own[numbers]).all()
    batch = model.dataset.read(test.dataset.inter_feat)
    clicks = [test.dataset.id2token("item_id", row).tolist() for row in batch.clicks.tolist()]
    assert sorted(clicks) == sorted(row[:-1][-3:] for row in shop_rows(550, 600))


def test_pre_split_files_without_the_alias_are_refused():
    with pytest.raises(UserError, match="alias_of_item_id"):
        pre_split("STCHGAT", alias_of_item_id=None)


@pytest.mark.parametrize("name", ["GCEGNN", "SHARE", "HIDE", "COTREC", "HCCF", "STAM", "TMIGNN"])
def test_the_other_networks_take_a_step(name):
    config = Config(name, "shop", config_dict=dict(SETTINGS))
    train, _, _ = data_preparation(config, create_dataset(config))
    assert config.model_class(config, train.dataset).calculate_loss(next(iter(train))).isfinite()
