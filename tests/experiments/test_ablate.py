from pathlib import Path

import pytest

from recbole_stchgat.experiments.ablation import ablation
from recbole_stchgat.experiments.entries import Experiment
from tests.experiments.test_compare import records
from tests.support import QUICK, flags, stchgat


@pytest.mark.parametrize("preset", [None, "paper"])
def test_each_entry_differs_from_the_whole_in_one_setting(preset):
    whole, *others = ablation(Experiment("ml-100k", "test", preset, {}), 3, None)
    changed = [
        [
            key
            for key, value in e.spec.settings.values.items()
            if value != whole.spec.settings.values[key]
        ]
        for e in others
    ]
    parts = ["spatial", "temporal", "categories", "contrastive", "adaptive_weight"]
    sweeps = ["max_window", "contrastive_weight", "spatial_layers"]
    expected = [f"use_{part}" for part in parts] + ["rerank"] + [k for k in sweeps for _ in "12"]
    assert changed == [[key] for key in expected]
    assert [len(entry.runs()) for entry in others] == [3] * 6 + [1] * 6


def test_it_reports_variants_and_a_sweep(shop):
    given = flags(QUICK | {"data_path": shop, "epochs": 1, "threads": 1})
    sweep = ["--sweep", "eras=0,6", "--stage", "valid", "--jobs", 2]
    assert stchgat("ablate", "--dataset", "shop", "--output", "out", *given, *sweep) == 0
    *table, rule = (row for row in records(Path("out/ablation.csv")) if row["source"] == "valid")
    assert rule["model"].startswith("Best rule")
    assert [row["model"] for row in table[-2:]] == ["STCHGAT, re-ranked", "eras = 0"]
    assert [row["tested against"] for row in table] == [""] + ["STCHGAT"] * 7
    assert len({row["ndcg@20"] for row in table}) == 8
    assert Path("out/ablation-figures/sweep-eras.svg").exists()


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("max_windw=1", "'max_window'"),
        ("max_window=0", "greater than or equal to 1"),
        ("eras", "KEY=A,B,C"),
    ],
)
def test_a_bad_sweep_is_refused(capsys, sweep, message):
    assert stchgat("ablate", "--output", "out", "--sweep", sweep) == 2
    assert message in capsys.readouterr().err


def test_any_model_can_be_ablated(shop, capsys):
    given = ["ablate", "-m", "STAN", "-d", "shop", f"--data_path={shop}", "--output", "out"]
    assert stchgat(*given) == 2
    assert "--variant" in capsys.readouterr().err
    assert (
        stchgat(*given, "--variant", "slow", "click_decay=9", "--variant", "click_decay=0.1") == 0
    )
    table = records(Path("out/ablation.csv"))[:3]
    assert [row["model"] for row in table] == ["STAN", "slow", "click_decay=0.1"]
    assert len({row["mrr@20"] for row in table}) == 3
