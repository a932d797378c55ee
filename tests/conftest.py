import os
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from recbole_stchgat import run
from tests.support import QUICK, shop_log, stchgat

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)

ACCELERATOR = torch.accelerator.current_accelerator(check_available=True)
DEVICES = ["cpu", "cuda"] if ACCELERATOR and ACCELERATOR.type == "cuda" else ["cpu"]


@pytest.fixture(params=DEVICES)
def device(request):
    return torch.device(request.param)


@pytest.fixture(autouse=True)
def own_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("STCHGAT_DATA")
    if not folder:
        pytest.skip("needs the real data: set STCHGAT_DATA to the folder that holds it")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A data path with the generated data set `shop`, and its log as `shop.csv`."""
    folder = tmp_path_factory.mktemp("data")
    shop_log().to_csv(folder / "shop.csv", index=False)
    assert stchgat("prepare", folder / "shop.csv", "--name", "shop", "--data_path", folder) == 0
    return folder


@pytest.fixture(scope="session")
def trained(shop, tmp_path_factory):
    """The output folder and result of a default run on `shop`."""
    output = tmp_path_factory.mktemp("run")
    return output, run("shop", config_dict=QUICK | {"data_path": shop}, output=output)


@pytest.fixture
def own_modules(monkeypatch, tmp_path):
    """Modules that a test writes to its working folder are forgotten afterwards."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        if str(tmp_path) in str(vars(sys.modules[name]).get("__spec__")):
            del sys.modules[name]
