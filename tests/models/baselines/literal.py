"""What the baselines' literal references share."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from recbole_stchgat.data.sessions import Sessions
from tests.models.reference import mean
from tests.support import make_dataset, make_model, random_sessions, timed

ITEMS, SIZE, LIMIT = 24, 8, 5
# One click, steps both ways, a click repeated at once, too many clicks, and items never seen.
NEW = [[1, 2, 1, 3, 3, 4, 2, 5, 6], [20, 21, 7]]
NEW_TIMES = [1.7e9 + np.array([0, 3, 20, 21, 90, 4000, 4009, 4030, 4031]), [2e9, 2e9 + 9, 2e9 + 50]]


class Case:
    """A small model in float64, its training sessions, and rows to score."""

    def __init__(self, name, device, with_times=True, **settings):
        sessions = random_sessions(14, 16, seed=3)
        settings = {"embedding_size": SIZE, "MAX_ITEM_LIST_LENGTH": LIMIT} | settings
        self.train = make_dataset(sessions, ITEMS, name, device=device, **settings)
        self.model = make_model(self.train).double().eval()
        self.e, self.past = self.model.items.embedding.weight, sessions.clicks.tolist()
        new = timed(NEW, NEW_TIMES) if with_times else Sessions.from_lists(NEW)
        self.interaction = self.train.later(new, len(sessions))[:]
        self.prefixes, self.targets = rows_of(NEW)
        self.times, _ = rows_of(NEW_TIMES)

    def use_training_rows(self, count):
        """Those of the first `count` sessions, in training mode."""
        self.prefixes, self.targets = rows_of(self.past[:count])
        self.interaction = self.train[: len(self.targets)]
        self.model.train()

    def check(self, scores, side_loss=lambda: 0):
        """`scores` has those of all items for each prefix."""
        scores, model = torch.stack(list(scores)), self.model
        targets = torch.tensor(self.targets, device=scores.device)
        torch.testing.assert_close(model.full_sort_predict(self.interaction)[:, 1:], scores[:, 1:])
        own = scores.gather(1, targets[:, None])[:, 0]
        torch.testing.assert_close(model.predict(self.interaction), own)

        torch.manual_seed(1)
        loss = model.calculate_loss(self.interaction)
        torch.manual_seed(1)
        expected = cross_entropy(scores[:, 1:], targets - 1) + side_loss()
        torch.testing.assert_close(loss, expected)
        names, weights = zip(*model.named_parameters(), strict=True)
        fast, slow = (
            dict(zip(names, torch.autograd.grad(x, weights), strict=True)) for x in (loss, expected)
        )
        torch.testing.assert_close(fast, slow)


def rows_of(sessions):
    rows = [(s[:n][-LIMIT:], s[n]) for s in sessions for n in range(1, len(s))]
    return map(list, zip(*rows, strict=True))


def unit(vector):
    return vector / vector.norm()


def fuse(part, h, t):
    return torch.tanh(part.w4_item(h[t]) + part.w4_position(part.positions[len(h) - 1 - t]))


def readout(part, h):
    gates = (torch.sigmoid(part.w5(fuse(part, h, t)) + part.w6(mean(h))) for t in range(len(h)))
    return sum((part.q @ gate) * vector for gate, vector in zip(gates, h, strict=True))


def windows(clicks, widths):
    return [set(clicks[t : t + w]) for w in widths for t in range(len(clicks) - w + 1)]
