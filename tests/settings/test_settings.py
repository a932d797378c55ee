import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.settings.properties import PROPERTIES
from recbole_stchgat.training.spec import training_settings
from tests.support import gather_settings, stchgat


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--epoch=1", "Did you mean 'epochs'"),
        ("--learning-rat=1", "Did you mean 'learning_rate'"),
        ("--epochs=0", "epochs must be greater than or equal to 1"),
        ("--epochs=1.5", "epochs must be a whole number"),
        ("--epochs", "--KEY=VALUE"),
        ("--learning_rate=.nan", "must be a finite number"),
        ("--input_dropout=1", "must be less than 1"),
        ("--use_spatial=maybe", "true or false"),
        ("--neighbour_vectors=mean", "'attention' or 'table'"),
        ("--valid_metric=MRR@5", "do not measure"),
        ("--metrics=[GAUC]", "one of hit"),
        ("--metrics=[Hit,GiniIndex] --valid_metric=GiniIndex@20", "one of hit@10, hit@20."),
        ("--eval_args={mode:uni100}", "no effect here"),
        ("--seed=__import__('os').getpid()", "seed must be a whole number"),
        ("--eval_step=3", "must divide epochs"),
        ("--model=SRGNN --step=0", "step must be"),
        ("--model=srgn", "Did you mean 'SRGNN'"),
        ("--model=SASRecF", "item features"),
        ("--model=STAMP --gamma=1", "STAMP has no setting 'gamma'"),
        ("--model=STAMP --preset=paper", "is for STCHGAT"),
        ("--dataset=diginetca", "Did you mean 'diginetica'"),
        ("--dataset=yoochoose1_4", "stchgat prepare yoochoose-clicks.dat"),
        ("--datset=diginetica", "Did you mean '--dataset'"),
        ("--config_files=absent.yaml", "absent.yaml: No such file"),
    ],
)
def test_a_mistake_is_refused_before_any_work(arguments, message, capsys):
    assert stchgat("train", *arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert not os.listdir()


def test_all_problems_of_a_recbole_file_are_named_at_once(capsys):
    lines = "eval_args: {split: {RS: [8, 1, 1]}}", "checkpoint_dir: ckpt", "epoch: 3", "n_heads: 2"
    Path("theirs.yaml").write_text("\n".join([*lines, "metrics: [GAUC]", "learner: sparse_adam"]))
    assert stchgat("train", "--config_files", "theirs.yaml") == 2
    message = capsys.readouterr().err
    for key in "'eval_args'", "'checkpoint_dir'", "'epoch'", "'n_heads'", "metrics", "learner":
        assert key in message


def test_the_command_line_beats_files_and_files_beat_the_preset():
    Path("mine.yaml").write_text("learning_rate: 1e-4\nepochs: 3\ntrain_neg_sample_args: ~\n")
    settings = gather_settings("STCHGAT", "paper", ["mine.yaml"], {"epochs": "5", "topk": "20"})
    chosen = [settings[key] for key in ("spatial_layers", "learning_rate", "epochs", "topk")]
    assert chosen == [3, 1e-4, 5, [20]]


def test_a_run_takes_nothing_from_its_host_program(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["host", "--epochs=77"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    settings = training_settings("STCHGAT", None, (), {"epochs": 2, "data_path": "1+1"})
    config = RunConfig(settings, "x")
    assert (config["epochs"], config["data_path"]) == (2, str(Path("1+1/x")))
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "3"


def test_a_stock_model_gets_our_sizes():
    assert gather_settings("STAMP")["embedding_size"] == 128
    assert gather_settings("SASRec")["hidden_size"] == 128


def test_loading_a_baseline_leaves_anomaly_detection_off():
    script = (
        "import torch; from recbole_stchgat.models.registry import find_model;"
        "find_model('STAMP').model_class; print(torch.is_anomaly_enabled())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_every_setting_has_its_comment():
    lines = [line for file in PROPERTIES.glob("*.yaml") for line in file.read_text().splitlines()]
    settings = [line for line in lines if re.match(r"\w+:", line)]
    assert len(settings) > 50
    assert [line for line in settings if " # " not in line] == []


def test_refusing_a_command_line_imports_no_heavy_library():
    script = (
        "import sys; from recbole_stchgat.cli.main import main; main(['train', '--epoch=1']);"
        "print({'torch', 'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
