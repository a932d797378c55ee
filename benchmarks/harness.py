"""What the benchmark scripts share: a fresh process per measurement, and the report."""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

import torch

from recbole_stchgat.models.hardware import has_bfloat16

RESULTS = Path(__file__).parent / "results"
Figures = dict[str, Any]


def timed(work: Callable[[], Any]) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started


def median_seconds(work: Callable[[], Any], repeats: int) -> float:
    work()
    return statistics.median(timed(work) for _ in range(repeats))


def hardware() -> Figures:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    return {
        "cpu": names[0] if names else platform.processor(),
        "cores": os.cpu_count(),
        "bfloat16": has_bfloat16(torch.device("cpu")),
        "python": platform.python_version(),
    } | {library: version(library) for library in ("torch", "recbole", "numpy")}


def main(
    measurements: dict[str, Callable[[], Figures]], ratios: Callable[[Figures], Figures]
) -> None:
    """Run each measurement in its own process, in one scratch folder, and store the figures."""
    script = Path(sys.argv[0]).resolve()
    parser = ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--threads", type=int, default=1, help="for every side alike")
    parser.add_argument("--jobs", type=int, default=1, help="measurements at once")
    parser.add_argument(
        "--only", nargs="+", choices=measurements, help="print these, store nothing"
    )
    parser.add_argument("--child", choices=measurements, help="(used by the script itself)")
    options = parser.parse_args()
    if options.child:
        print(json.dumps(measurements[options.child]()))
        return

    environment = os.environ | {"OMP_NUM_THREADS": str(options.threads)}
    if data := os.environ.get("STCHGAT_DATA"):
        environment["STCHGAT_DATA"] = str(Path(data).resolve())
    figures: Figures = {"hardware": hardware() | {"threads": options.threads, "jobs": options.jobs}}
    names = options.only or list(measurements)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:

        def measure(name: str) -> Figures:
            command = [sys.executable, script, "--child", name]
            output = subprocess.check_output(command, cwd=scratch, env=environment, text=True)
            print(name, line := output.splitlines()[-1], flush=True)
            return json.loads(line, parse_float=_four_digits)

        figures |= zip(names, pool.map(measure, names), strict=True)
    if not options.only:
        figures["ratios"] = {name: _four_digits(value) for name, value in ratios(figures).items()}
        print(json.dumps(figures["ratios"], indent=2))
        RESULTS.mkdir(exist_ok=True)
        (RESULTS / f"{script.stem}.json").write_text(json.dumps(figures, indent=2) + "\n")


def _four_digits(value: float | str) -> float:
    return float(f"{float(value):.4g}")
