"""The standard splits of the benchmarks, from a local folder or their public source."""

import hashlib
import io
import os
import pickle
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any, NoReturn
from urllib.request import urlopen

from tqdm import tqdm

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import Split
from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.files import write_bytes

TRAIN_FILE, TEST_FILE = "all_train_seq.txt", "test.txt"
_MAX_BYTES = 64 << 20


@dataclass(frozen=True)
class Benchmark:
    address: str
    sha256: dict[str, str]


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
}


class _ListsOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise UserError(f"A benchmark file asks for {module}.{name}; it may hold lists only.")


def load_benchmark(name: str, folder: Path) -> Split:
    """Read a benchmark from `$STCHGAT_DATA/name`, or else from `folder`, downloading to it."""
    train = Sessions.from_lists(_read(name, TRAIN_FILE, folder))
    prefixes, labels = _read(name, TEST_FILE, folder)
    # A test session's prefixes are consecutive and longest first, so each run ends at length 1.
    test = Sessions.from_lists(
        [
            [*prefix, labels[row]]
            for row, prefix in enumerate(prefixes)
            if row == 0 or len(prefixes[row - 1]) == 1
        ]
    )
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
    return _ListsOnly(io.BytesIO(content)).load()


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
