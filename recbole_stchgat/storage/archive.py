"""The shape of everything that is stored: a JSON manifest beside a safetensors file."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.files import write_bytes, write_json


@dataclass(frozen=True)
class Archive:
    """`stem.json` and `stem.safetensors`. Reading them runs no code, and notices any damage."""

    stem: str
    version: int
    noun: str
    cure: str

    def write(
        self, folder: Path, facts: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
    ) -> None:
        content = save(
            {name: np.require(array, requirements="C") for name, array in arrays.items()}
        )
        manifest = {"format": self.version, "sha256": _checksum(facts, content), **facts}
        write_bytes(folder / f"{self.stem}.safetensors", content)
        write_json(folder / f"{self.stem}.json", manifest)

    def read(self, folder: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The facts include `format`, the version in which they were written."""
        try:
            facts = json.loads((folder / f"{self.stem}.json").read_bytes())
            version = facts.pop("format")
            if version > self.version:
                raise UserError(
                    f"The {self.noun} in {folder} has format {version}, from a newer release; this "
                    f"one reads up to format {self.version}. Upgrade recbole-stchgat."
                )
            content = (folder / f"{self.stem}.safetensors").read_bytes()
            if facts.pop("sha256") != _checksum(facts, content):
                raise ValueError("its checksum differs, so a file was changed or cut short")
        except (UserError, PermissionError):
            raise
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"The {self.noun} in {folder} is damaged: {error}. {self.cure}"
            ) from error
        return facts | {"format": version}, load(content)


def _checksum(facts: Mapping[str, Any], content: bytes) -> str:
    digest = hashlib.sha256(content)
    digest.update(json.dumps(facts, sort_keys=True).encode())
    return digest.hexdigest()
