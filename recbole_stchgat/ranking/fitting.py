"""Fitting the ranker on sessions that the network has not learned from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.ranking.evidence import Evidence
from recbole_stchgat.ranking.features import describe
from recbole_stchgat.ranking.network_scores import AllScores, Network
from recbole_stchgat.ranking.ranker import ABSENT, Ranker
from recbole_stchgat.ranking.replay import FrozenReplay, LiveReplay
from recbole_stchgat.ranking.requests import Requests
from recbole_stchgat.ranking.sources import QUOTAS, Candidates, usable

# The prefixes of one long session teach much the same, so a few of them are enough.
_MOST_PREFIXES, _FEWEST_PREFIXES, _PER_SESSION = 40_000, 4000, 8
_PREFIXES_AT_ONCE = 128
# Of each row's candidates, the target and a sample of the others.
_SAMPLED = 32
_UNTIMED_SHARE, _UNTAGGED_SHARE, _LIVE_SHARE_WITHOUT_TIMES = 0.2, 0.1, 0.25
# In some live batches the network forgets some items, so that new ones are met in any log.
_FORGETFUL_BATCHES, _FORGOTTEN_ITEMS = 0.25, 0.5
_BATCH, _PASSES, _RATE, _DECAY = 128, 5, 0.01, 0.1
_LATER_PASSES, _LATER_RATE = 2, 0.003


@dataclass(frozen=True)
class Examples:
    """Rows of candidates, of which the first is the target."""

    names: list[str]
    quotas: dict[str, int]
    features: Tensor  # [rows, candidates, features], float16
    log_weights: Tensor  # [rows, candidates]


def collect_examples(
    frozen: FrozenReplay,
    live: LiveReplay,
    network: Network,
    seed: int = 0,
    quotas: Mapping[str, int] = QUOTAS,
    is_wanted: Mask | None = None,
    most: int | None = None,
) -> Examples | None:
    """The wanted prefixes of two replays of one log. None if no target is ever a candidate.

    `network` has not learned from them, and is asked for them by their numbers. Each
    is met frozen and most live too, so that one ranker is right both ways.
    """
    random = np.random.default_rng(seed)
    wanted = np.arange(len(frozen)) if is_wanted is None else np.flatnonzero(is_wanted)
    most = most or min(max(_PER_SESSION * len(frozen.sessions), _FEWEST_PREFIXES), _MOST_PREFIXES)
    chosen = np.sort(random.permutation(wanted)[:most])
    quotas = usable(quotas, frozen.requests(slice(0)))
    names, count = None, 0
    size = int(np.clip(len(chosen) // 30, 16, _PREFIXES_AT_ONCE))
    for start in range(0, len(chosen), size):
        rows = chosen[start : start + size]
        for requests, scores in _views(frozen, live, rows, network(rows), random):
            if requests.tags:
                requests = requests.without_tags(random.random(len(rows)) < _UNTAGGED_SHARE)
            candidates = Candidates.proposed(requests, scores, quotas)
            evidence = Evidence(requests, scores, candidates)
            if names is None:
                # Made once: small arrays that outlive a batch would split the gaps that it left.
                names = describe(evidence)[0]
                features = np.empty((2 * len(chosen), _SAMPLED, len(names)), np.float16)
                log_weights = np.empty(features.shape[:2], np.float32)
            useful, columns, weights = _sample(candidates, frozen.targets[rows], random)
            sample = describe(evidence, names)[1].transpose(1, 2, 0)[useful[:, None], columns]
            filled = slice(count, count := count + len(useful))
            torch.from_numpy(features[filled]).copy_(torch.from_numpy(sample))  # faster than NumPy
            log_weights[filled] = weights
    if names is None or not count:
        return None
    return Examples(names, quotas, *(torch.from_numpy(a[:count]) for a in (features, log_weights)))


def _views(
    frozen: FrozenReplay,
    live: LiveReplay,
    rows: Ints,
    scores: AllScores,
    random: np.random.Generator,
) -> Iterator[tuple[Requests, AllScores]]:
    """The states in which a server may find its index, for requests with times and without."""
    yield frozen.requests(rows).without_times(random.random(len(rows)) < _UNTIMED_SHARE), scores
    if not live.sessions.has_times and random.random() > _LIVE_SHARE_WITHOUT_TIMES:
        return
    visible = live.visible[rows]
    # Events may come in batches, or the request's own last click may have come in already.
    delays = np.maximum(visible - live.frozen_at, 1) ** random.random(len(rows))
    late = np.maximum(visible - delays.astype(np.int64), live.visible.min())
    kinds = random.choice(3, len(rows), p=[0.5, 0.25, 0.25])
    visible = np.choose(kinds, [visible, late, live.through_last_click[rows]])
    requests = live.requests(rows, visible).without_times(random.random(len(rows)) < _UNTIMED_SHARE)
    if random.random() < _FORGETFUL_BATCHES:
        scores = scores.forgetting(random.random(scores.item_count) < _FORGOTTEN_ITEMS)
    yield requests, scores


def _sample(
    candidates: Candidates, targets: Ints, random: np.random.Generator
) -> tuple[Ints, Ints, Floats]:
    """The rows that hold their target, some of their columns, and the log-weights of those.

    This is priority sampling (Duffield, Lund and Thorup, 2007), by the sources' ranks. The weights
    make the sample's softmax stand for the whole row's, at a fraction of the cost.
    """
    useful, target = np.nonzero(candidates.items == targets[:, None])
    ranks = np.stack(list(candidates.ranks.values()))[:, useful]
    merits = ((ranks > 0) / (ranks + 2)).sum(0)
    merits = np.pad(merits, ((0, 0), (0, max(_SAMPLED + 1 - merits.shape[1], 0))))
    priorities = merits / (1 - random.random(merits.shape))
    priorities[np.arange(len(useful)), target] = np.inf
    order = np.argsort(-priorities, axis=1)[:, : _SAMPLED + 1]
    columns, bar = order[:, :-1], np.take_along_axis(priorities, order[:, -1:], 1)
    merits = np.take_along_axis(merits, columns, 1)
    weights = np.where(merits > 0, np.log(np.maximum(bar / merits.clip(1e-9), 1)), ABSENT)
    weights[:, 0] = 0
    return useful, columns * (merits > 0), weights


def learn(parts: Sequence[Examples], seed: int = 0, older: Ranker | None = None) -> Ranker:
    """Minimise the softmax loss. A batch comes from one part, since joining them would copy all.

    It goes on from a copy of an `older` ranker, if that reads the same features.
    """
    count = sum(len(part.features) for part in parts)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        ranker, every = Ranker(parts[0].names, parts[0].quotas), count // 4000 + 1
        sample = torch.cat(
            [p.features[::every][p.log_weights[::every] > ABSENT] for p in parts]
        ).float()
        ranker.low, ranker.high = sample.amin(0), sample.amax(0)
        ranker.mean, ranker.spread = sample.mean(0), sample.std(0, correction=0).clamp_min(0.1)
        rate, passes = _RATE, _PASSES
        if older is not None and older.features == ranker.features:
            ranges = {"low": ranker.low.minimum(older.low), "high": ranker.high.maximum(older.high)}
            ranker.load_state_dict(older.state_dict() | ranges)
            rate, passes = _LATER_RATE, _LATER_PASSES

        size, batches = int(np.clip(count // 100, 32, _BATCH)), list[tuple[Examples, Tensor]]()
        for _ in range(passes):
            ordered = [
                (p, rows) for p in parts for rows in torch.randperm(len(p.features)).split(size)
            ]
            batches += (ordered[number] for number in torch.randperm(len(ordered)).tolist())
        optimiser = torch.optim.AdamW(ranker.parameters(), rate, weight_decay=_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
        for part, rows in batches:
            inputs = ranker.standardised(part.features.index_select(0, rows).flatten(0, 1).float())
            logits = ranker(inputs).view(len(rows), -1)
            optimiser.zero_grad()
            cross_entropy(logits + part.log_weights[rows], torch.zeros_like(rows)).backward()
            optimiser.step()
            schedule.step()
    return ranker
