"""The standard splits of the benchmarks, from a local folder or their public source."""

import hashlib
import os
from dataclasses import dataclass, replace
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import numpy as np
from tqdm import tqdm

from recbole_stchgat.data.given_rows import sessions_of_rows
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import Split
from recbole_stchgat.data.tags import NO_ROW
from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.files import write_bytes
from recbole_stchgat.storage.row_files import joined_rows, unpickled

TRAIN_FILE, TEST_FILE = "all_train_seq.txt", "test.txt"
_MAX_BYTES = 64 << 20


@dataclass(frozen=True)
class Benchmark:
    address: str
    sha256: dict[str, str]
    has_one_click_prefixes: bool = True


BENCHMARKS = {
    "diginetica": Benchmark(
        "https://raw.githubusercontent.com/CCIIPLab/GCE-GNN/"
        "32e2eb918d41d8d60a5fc1271a8c458125e036f6/datasets/diginetica",
        {
            TRAIN_FILE: "55694865221c682aaa9df6cd5a4ddccff5de902334df5605c5767ee464e11365",
            TEST_FILE: "b2b81f9cb22feb2174feeb3e678b9de5e41ff1653bf23cdaf9046e5404f002ff",
        },
    ),
    "yoochoose1_64": Benchmark(
        "https://raw.githubusercontent.com/YuhanZhen/WSDM23-DGNNs--for-Session-based-Recommendation/"
        "f3588018ca2e15d560bf4d1c4fc8f2537c49de0a/datasets/yoochoose1_64",
        {
            TRAIN_FILE: "41408f34a4dcfcd406e034fa14e4b2b583d66fedb1b85d1257645797b94988ae",
            TEST_FILE: "3006ec5cb4b695261efd7b2c5780586b0a5e95e948013e356de8fe45188b6375",
        },
    ),
    "tmall": Benchmark(
        "https://raw.githubusercontent.com/CCIIPLab/GCE-GNN/"
        "212575302e42d64b8cf0b9ffe1b71b0db398d5be/datasets/Tmall",
        {
            TRAIN_FILE: "40219a3222bc575e7061bd665c6dcaa4af3c37a8f8975868689ae0375b765d9c",
            TEST_FILE: "7813a743324943488c37efa35b511ec649dfcd7697f28f33dcb3d18420d3da5d",
        },
    ),
    "retailrocket": Benchmark(
        "https://raw.githubusercontent.com/RecoHut-Datasets/retail_rocket/"
        "881d639e3af124dff47b4570c0ca1ce1c859b89c",
        {
            TRAIN_FILE: "dcb31faa5037c527b516b4d8e3aa6d81b81549e45f4ead3b02ca99c6ecd67181",
            TEST_FILE: "212345e160a899fb64451aa1288407fdf65816e8c128905bd98784bce1256c85",
        },
        has_one_click_prefixes=False,
    ),
    "nowplaying": Benchmark(
        "https://raw.githubusercontent.com/CCIIPLab/GCE-GNN/"
        "212575302e42d64b8cf0b9ffe1b71b0db398d5be/datasets/Nowplaying",
        {
            TRAIN_FILE: "963019b0853b49273f81ba591b30be600194f74f71f11e8fc4cf549591416052",
            TEST_FILE: "2c51533a05683877c7e696506a410f13216d93886466fd83c3153166829bfcb9",
        },
    ),
}


def load_benchmark(name: str, folder: Path) -> Split:
    """Read a benchmark from `$STCHGAT_DATA/name`, or else from `folder`, downloading to it."""
    train = Sessions.from_lists(_read(name, TRAIN_FILE, folder))
    if not BENCHMARKS[name].has_one_click_prefixes:
        no_row = np.zeros_like(train.items)
        no_row[train.offsets[:-1] + 1] = 1
        train = replace(train, columns={NO_ROW: no_row})
    rows = joined_rows(_read(name, TEST_FILE, folder))
    test, _ = sessions_of_rows(replace(rows, values=rows.values.astype(np.int64)))
    highest = max(train.items.max(), test.items.max())
    return Split.numbered(train, test, [str(item) for item in range(highest + 1)])


def _read(name: str, file: str, folder: Path) -> Any:
    benchmark = BENCHMARKS[name]
    address = f"{benchmark.address}/{file}"
    local = os.environ.get("STCHGAT_DATA")
    path = (Path(local) / name if local else folder) / file
    if local and not path.is_file():
        raise UserError(
            f"STCHGAT_DATA is set, but {path} is missing. Add it, or unset STCHGAT_DATA."
        )
    stored = path.is_file()
    content = path.read_bytes() if stored else _download(address, path)
    if hashlib.sha256(content).hexdigest() != benchmark.sha256[file]:
        raise UserError(
            f"{path if stored else 'The download'} is not the published {name} file: "
            f"its SHA-256 differs. Fetch {address} again and save it as {path}."
        )
    if not stored:
        write_bytes(path, content)
    return unpickled(content, path)


def _download(address: str, path: Path) -> bytes:
    content = bytearray()
    try:
        with (
            urlopen(address, timeout=30) as response,
            tqdm(desc=path.name, total=response.length, unit="B", unit_scale=True) as bar,
        ):
            while len(content) < _MAX_BYTES and (block := response.read(1 << 16)):
                content += block
                bar.update(len(block))
    except (OSError, HTTPException) as error:
        raise UserError(
            f"Cannot download {address} ({error}). Fetch it another way and save it as {path}, "
            "or point STCHGAT_DATA at a folder that holds the benchmark files."
        ) from error
    return bytes(content)
