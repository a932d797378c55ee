"""The kinds of prefix by which accuracy is broken down."""

from dataclasses import dataclass

import numpy as np

from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.data.sessions import Sessions

_LENGTHS = {"1": 1, "2": 2, "3–4": 3, "5–9": 5, "10–19": 10, "20+": 20}
# An item's band, by the share of all training clicks that more popular items have.
_POPULARITY = {"top": 0.0, "upper": 0.25, "lower": 0.5, "tail": 0.75}


@dataclass(frozen=True)
class Grouping:
    title: str
    note: str
    names: list[str]
    of_prefix: Ints

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.of_prefix)

    def means(self, values: Floats) -> Floats:
        return np.bincount(self.of_prefix, values) / self.sizes


def groupings(scored: Sessions, learned: Sessions, is_target: Mask) -> list[Grouping]:
    """For the marked clicks of `scored`, in the order in which evaluation ranks them."""
    items, sessions = scored.items, scored.clicks.owners
    lengths = (np.arange(len(items)) - scored.offsets[sessions])[is_target]

    counts = np.bincount(learned.items, minlength=items.max() + 1)
    falling = np.argsort(-counts, kind="stable")
    share_above = np.empty(len(counts))
    share_above[falling] = (counts[falling].cumsum() - counts[falling]) / counts.sum()
    bands = np.where(counts > 0, np.digitize(share_above, [*_POPULARITY.values()]), 5) - 1

    is_repeat = np.ones(len(items), np.int64)
    is_repeat[np.unique(sessions * len(counts) + items, return_index=True)[1]] = 0
    return [
        _without_empty(
            "Prefix length",
            "The clicks before the target.",
            list(_LENGTHS),
            np.digitize(lengths, [*_LENGTHS.values()]) - 1,
        ),
        _without_empty(
            "Item popularity",
            "The target's band. From top to tail, each has a quarter of the training clicks.",
            [*_POPULARITY, "unseen"],
            bands[items[is_target]],
        ),
        _without_empty(
            "New and repeated items",
            "Whether the session had already clicked the target.",
            ["new", "repeated"],
            is_repeat[is_target],
        ),
    ]


def _without_empty(title: str, note: str, names: list[str], numbers: Ints) -> Grouping:
    present, of_prefix = np.unique(numbers, return_inverse=True)
    return Grouping(title, note, [names[number] for number in present], of_prefix)
