"""The best k of many scores."""

import torch
from torch import Tensor

_GROUP = 16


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
