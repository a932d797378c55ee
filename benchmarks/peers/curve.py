"""What the peers' scripts share. Each runs in an environment that holds its library alone."""

import json
from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np

_SPLIT = json.loads(Path("split.json").read_text())
TRAIN: list[list[int]] = _SPLIT["train"]
_PREFIXES = [
    (clicks[:n][-20:], clicks[n]) for clicks in _SPLIT["test"] for n in range(1, len(clicks))
]


class Curve:
    """Test figures after each epoch, against the processor time spent on all but scoring.

    An item that a peer has dropped gets column 0, which is then its padding.
    """

    def __init__(
        self, column_of: dict[int, int], score: Callable[[list[list[int]]], np.ndarray]
    ) -> None:
        self.column_of, self.score = column_of, score
        self.points: list[dict[str, float]] = []
        self.started = process_time()

    def is_finished_after_epoch(self) -> bool:
        seconds, ranks = process_time() - self.started, []
        for start in range(0, len(_PREFIXES), 256):
            prefixes, targets = zip(*_PREFIXES[start : start + 256], strict=True)
            scores = self.score([[self.column_of.get(item, 0) for item in row] for row in prefixes])
            own = scores[np.arange(len(targets)), [self.column_of.get(item, 0) for item in targets]]
            ranks.append((scores >= own[:, None]).sum(1))
        rank = np.concatenate(ranks)
        hit, mrr = float(np.mean(rank <= 20)), float(np.mean((rank <= 20) / rank))
        self.points.append({"seconds": seconds, "hit@20": hit, "mrr@20": mrr})
        print(json.dumps({"curve": self.points}), flush=True)
        self.started = process_time() - seconds
        return seconds > _SPLIT["seconds"]
