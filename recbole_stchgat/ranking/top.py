"""The best k of many scores."""

import torch
from torch import Tensor

from recbole_stchgat.errors import UserError

_GROUP = 16


def best_scores(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each row's best scores and their items. Column 0, the padding, must be at -inf."""
    values, items = top_k(scores, min(count, scores.shape[1] - 1))
    if not values[:, 0].lt(torch.inf).all():
        raise UserError(
            "The model's scores are NaN or infinite, so its weights have diverged. "
            "Train it again with a lower learning_rate."
        )
    return values, items


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(k)`, several times faster on a CPU. NaN ranks first, as it does there.

    The best k scores lie in the k groups with the best maxima, and maxima are cheap to find.
    """
    rows, count = scores.shape
    groups = count // _GROUP
    if groups < 4 * k:
        return tuple(scores.topk(min(k, count)))  # type: ignore[return-value]
    whole = groups * _GROUP
    best = scores[:, :whole].view(rows, _GROUP, groups).amax(1).topk(k, sorted=False).indices
    members = best[:, None, :] + torch.arange(0, whole, groups, device=scores.device)[:, None]
    leftover = torch.arange(whole, count, device=scores.device).expand(rows, -1)
    columns = torch.cat([members.flatten(1), leftover], 1)
    values, places = scores.gather(1, columns).topk(k)
    return values, columns.gather(1, places)
