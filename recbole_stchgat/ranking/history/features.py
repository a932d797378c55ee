"""What the ranker knows of a candidate: the model's score, and counts of clicks."""

import numpy as np
import torch
from torch import Tensor

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.history import History
from recbole_stchgat.data.popularity import faded_counts, session_ages
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.ranking.history.votes import VOTES, Votes

_LIFETIMES = (np.inf, 0.3, 0.1, 0.03, 0.01, 0.002)
_OWN = ("clicks", "is_last", "is_second_last", "is_first", "closeness", "dwell")
# The columns, in order, under the names by which an explanation reports them.
SIGNALS = {
    "model score": 3,
    "popularity": len(_LIFETIMES) + 3,
    "past sessions": len(VOTES),
    "clicked before": len(_OWN),
    "context": 9,  # the same for all of a prefix's candidates
}
FEATURE_COUNT = sum(SIGNALS.values())
# Brings each vote's usual small values to about 1, where log1p starts to bend.
_VOTE_SCALES = torch.tensor([30.0, 10.0, 100.0, 1.0, 1.0, 1.0, 1.0, 3.0, 1.0, 100.0, 20.0, 10.0])


class Features:
    def __init__(self, history: History) -> None:
        self.votes = Votes(history)
        self.of_item = torch.from_numpy(_item_features(history)).float()

    def __call__(self, batch: Batch, candidates: Tensor, scores: Tensor) -> Tensor:
        """[rows, candidates, FEATURE_COUNT], on the CPU. Candidates come best first."""
        candidates = candidates.cpu()
        log_p = scores.cpu().log_softmax(1).clamp_min(-30)
        rank = torch.arange(1.0, log_p.shape[1] + 1).log().expand_as(log_p)
        own, of_prefix = _own(batch.items, batch.times, batch.lengths, candidates.numpy())
        context = [
            torch.from_numpy(of_prefix),
            log_p[:, :1],
            self.of_item[batch.last_items][:, [0, 3, -1]],  # count, recent count, repeat rate
        ]
        columns = [
            torch.stack([log_p, log_p.exp(), rank], 2),
            torch.embedding(self.of_item, candidates),
            torch.from_numpy(self.votes(batch, candidates.numpy())).mul_(_VOTE_SCALES).log1p_(),
            torch.from_numpy(own),
            torch.cat(context, 1)[:, None].expand(-1, log_p.shape[1], -1),
        ]
        return torch.cat(columns, 2)


def _item_features(history: History) -> Floats:
    """Faded counts, the ages of the first and the last click, and how often it is clicked again."""
    counts = [faded_counts(history, lifetime) for lifetime in _LIFETIMES]
    postings = history.postings
    ages = session_ages(history)[history.session_of_click]
    first = ages[postings.values[postings.offsets[:-1].clip(max=len(postings.values) - 1)]]
    last = ages[postings.values[postings.offsets[1:] - 1]]
    repeats = (counts[0] - postings.lengths + 0.5) / (counts[0] + 3)
    return np.log(
        np.stack([*(count + 0.1 for count in counts), first + 0.003, last + 0.001, repeats], 1)
    )


@compiled
def _own(items: Ints, times: Floats, lengths: Ints, candidates: Ints) -> tuple[Floats, Floats]:
    """The `_OWN` columns of each candidate, and five figures of each prefix."""
    own = np.zeros((*candidates.shape, len(_OWN)), np.float32)
    of_prefix = np.zeros((len(lengths), 5), np.float32)
    for row, length in enumerate(lengths):
        repeats, is_repeat, pause = 0, False, 0.0
        for place in range(length):
            item, back = items[row, place], length - 1 - place
            is_repeat = item in items[row, :place]
            repeats += is_repeat
            seconds = times[row, place + 1] - times[row, place] if back else np.nan
            dwell = np.log1p(seconds) if seconds >= 0 else 0.0
            pause = dwell if back else pause
            for column, candidate in enumerate(candidates[row]):
                if candidate == item:
                    cell = own[row, column]
                    cell[0] = np.log1p(np.exp(cell[0]))  # log(1 + clicks), one click more
                    cell[1] += back == 0
                    cell[2] += back == 1
                    cell[3] += place == 0
                    cell[4] = 1 / (1 + back)
                    cell[5] = max(cell[5], dwell)
        size = max(length, 1)
        of_prefix[row] = (np.log(size), 1.0 * (size == 1), repeats / size, 1.0 * is_repeat, pause)
    return own, of_prefix
