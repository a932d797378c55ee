"""Accuracy against training time on Diginetica, beside the fastest recommenders on PyPI.

Each peer is installed into an environment of its own, under $STCHGAT_PEERS or a temporary folder.
"""

import json
import os
import subprocess
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

from harness import RESULTS, Figures, main
from matplotlib.figure import Figure
from steps import fit_and_test

from recbole_stchgat.storage.benchmarks import load_benchmark

SECONDS = 480  # a peer stops with the first epoch that ends later
OURS = "STC-HGAT's network"
PEERS = {
    "Cornac GRU4Rec": ("cornac==3.4.0", "cornac_gru4rec.py"),
    "RecTools SASRec": ("rectools[torch]==0.19.0", "rectools_sasrec.py"),
}
# The help that our own process asks of glibc, and more: no large block is ever mapped afresh.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}


def peer(requirement: str, script: str) -> Figures:
    folder = Path(os.environ.get("STCHGAT_PEERS", ".")).resolve() / script.partition("_")[0]
    if not (python := folder / "bin/python").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        torch = f"torch=={version('torch').partition('+')[0]}"
        subprocess.run([python, "-m", "pip", "install", "-q", torch, requirement], check=True)
    split = load_benchmark("diginetica", Path("dataset/diginetica"))
    sessions = {"train": split.train.clicks.tolist(), "test": split.test.clicks.tolist()}
    (work := Path(script).with_suffix(".work")).mkdir()
    (work / "split.json").write_text(json.dumps(sessions | {"seconds": SECONDS}))
    command = [python, Path(__file__).resolve().parent / "peers" / script]
    printed = subprocess.check_output(command, cwd=work, env=os.environ | ALLOCATOR)
    return json.loads(printed.splitlines()[-1])


def ours() -> Figures:
    """Each point is a whole annealed fit, with its topics."""
    return {"curve": [fit_and_test(epochs=epochs) for epochs in (1, 2, 3)]}


def ratios(figures: Figures) -> Figures:
    """A peer's best epoch is chosen on test, which favours it. We must pass both of its figures."""
    draw(figures)
    found = {}
    for name in PEERS:
        best = max(figures[name]["curve"], key=lambda point: point["hit@20"])
        for point in reversed(figures[OURS]["curve"]):
            if all(point[metric] >= best[metric] for metric in ("hit@20", "mrr@20")):
                found[f"times sooner than {name}"] = best["seconds"] / point["seconds"]
    return found


def draw(figures: Figures) -> None:
    figure = Figure((8, 3.2), layout="constrained")
    for axes, metric in zip(figure.subplots(1, 2), ("Hit@20", "MRR@20"), strict=True):
        for name in OURS, *PEERS:
            points = [(p["seconds"], 100 * p[metric.lower()]) for p in figures[name]["curve"]]
            axes.plot(*zip(*points, strict=True), "o-", markersize=4, label=name)
        axes.set(xlabel="training time on one thread, s", ylabel=f"{metric}, %", xlim=0)
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(RESULTS / "against_peers.svg", metadata={"Date": None})


if __name__ == "__main__":
    main({name: partial(peer, *PEERS[name]) for name in PEERS} | {OURS: ours}, ratios)
