"""What an earlier release stored still opens, and means the same."""

import json
from pathlib import Path

import pytest

from recbole_stchgat import Recommender
from recbole_stchgat.data.prepared import read_corpus
from recbole_stchgat.training.rankings import Rankings

FOLDERS = sorted((Path(__file__).parent / "stored").glob("format-*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_opens_and_recommends_as_it_did(folder):
    expected = json.loads((folder / "expected.json").read_text())
    corpus = read_corpus(folder / "dataset")
    assert [corpus.train.fingerprint(), corpus.test.fingerprint()] == expected["fingerprints"]
    recommender = Recommender.load(folder)
    assert recommender.vocabulary.tokens == corpus.tokens
    assert recommender.scorer.head is not None
    result = recommender.recommend(expected["session"], 5)
    assert dict(result) == pytest.approx(dict(expected["recommendations"]), abs=1e-4)
    assert Rankings.read(folder / "ranks").means(-1, 6) == expected["test"]
