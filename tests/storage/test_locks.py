import os
import subprocess
import sys
from pathlib import Path

import pytest

from recbole_stchgat import UserError, compare, prepare, run
from recbole_stchgat.storage.locks import locked
from recbole_stchgat.training import output

HOLDER = """
import sys, time
from pathlib import Path
from recbole_stchgat.storage.files import atomic
from recbole_stchgat.storage.locks import locked

with locked(Path(sys.argv[1]), "output"), atomic(Path(sys.argv[1], "half")) as scratch:
    scratch.mkdir()
    print("holding", flush=True)
    time.sleep(100)
"""
WRITERS = {
    "out": lambda shop: run("shop", "Pop", config_dict={"data_path": shop}, output="out"),
    "study": lambda shop: compare("shop", "Pop", config_dict={"data_path": shop}, output="study"),
    "dataset/new": lambda shop: prepare(shop / "shop.csv", "new"),
}


@pytest.mark.parametrize("folder", WRITERS)
def test_a_folder_is_refused_while_in_use_and_clean_after_a_kill(folder, shop):
    with subprocess.Popen([sys.executable, "-c", HOLDER, folder], stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout.readline() == b"holding\n"
            with pytest.raises(UserError, match="Another process is writing"):
                WRITERS[folder](shop)
        finally:
            other.kill()
    assert len(list(Path(folder).glob(".*.part"))) == 1
    WRITERS[folder](shop)
    assert os.listdir(folder) and not list(Path(folder).rglob(".*"))


def test_two_equal_runs_without_an_output_take_two_folders():
    same = {"dataset": "shop", "model": "Pop"}
    with (
        output.prepare_output_dir(None, same, overwrite=False) as first,
        output.prepare_output_dir(None, same, overwrite=False) as second,
    ):
        assert (first.name, second.name) == ("shop-Pop", "shop-Pop-2")


def test_a_folder_that_had_stepped_aside_when_the_process_died_comes_back():
    Path("out/.model.0123abcd.old").mkdir(parents=True)
    Path("out/.notes.part").write_text("the user's own")
    with locked(Path("out"), "output"):
        pass
    assert sorted(os.listdir("out")) == [".notes.part", "model"]
