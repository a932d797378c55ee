"""What an earlier release stored still opens, and means the same."""

import json
import pickle
import shutil
from pathlib import Path

import pytest

from recbole_stchgat import Recommender, run
from recbole_stchgat.storage.prepared import read_split
from recbole_stchgat.storage.ranks import read_ranks

FOLDERS = sorted((Path(__file__).parents[1] / "stored").glob("format-*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_opens_and_recommends_as_it_did(folder):
    expected = json.loads((folder / "expected.json").read_text())
    split = read_split(folder / "dataset")
    assert [split.train.fingerprint(), split.test.fingerprint()] == expected["fingerprints"]
    recommender = Recommender.load(folder)
    assert recommender.vocabulary.tokens == split.tokens
    assert recommender.pipeline.is_reranked
    result = recommender.recommend(expected["session"], 5)
    assert dict(result) == pytest.approx(dict(expected["recommendations"]), abs=1e-4)
    assert pickle.loads(pickle.dumps(recommender)).recommend(expected["session"], 5) == result
    assert read_ranks(folder / "ranks").means("final") == expected["test"]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_its_settings_file_trains_a_network_of_the_same_shape_on_its_data_set(folder):
    shutil.copytree(folder / "dataset", "dataset/stored")
    stored = json.loads((folder / "result.json").read_text())
    result = run("stored", config_files=folder / "settings.yaml")
    assert result["parameters"] == stored["parameters"]
    assert result["test_network"]["hit@20"] > stored["test_network"]["hit@20"] - 0.05
