"""Generated logs, a stand-in for a network, and a ranker with random weights."""

import numpy as np
import torch

from recbole_stchgat.data.ragged import Ragged
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.ranking.evidence import Evidence
from recbole_stchgat.ranking.features import describe
from recbole_stchgat.ranking.index import ClickIndex
from recbole_stchgat.ranking.network_scores import AllScores
from recbole_stchgat.ranking.ranker import Ranker
from recbole_stchgat.ranking.replay import LiveReplay
from recbole_stchgat.ranking.requests import Requests
from recbole_stchgat.ranking.sources import QUOTAS, Candidates

START = 1_500_000_000.0


def timed(lists, times):
    clicks = Sessions.from_lists(lists).clicks
    return Sessions(clicks, START + np.concatenate(times).astype(float))


def random_log(count, items, seed=0):
    """Overlapping sessions of uniformly random clicks, of which many share a time."""
    random = np.random.default_rng(seed)
    lengths = random.integers(2, 7, count)
    times = [
        10.0 * (number + random.integers(0, 6, length).cumsum())
        for number, length in enumerate(lengths)
    ]
    clicks = Ragged.from_lengths(random.integers(1, items + 1, lengths.sum()), lengths)
    return Sessions(clicks, START + np.concatenate(times)).in_order()


def cut(sessions, at):
    return sessions.between(0, at), sessions.between(at, len(sessions))


def live_replay(sessions, past):
    return LiveReplay(sessions, ClickIndex.of(past).snapshot, past)


def events(sessions):
    """Keys, items and times, in time order."""
    order = np.argsort(sessions.times, kind="stable")
    keys = [f"visit-{number}" for number in sessions.clicks.owners[order]]
    return keys, sessions.items[order], sessions.times[order]


def clueless_network(known):
    """Its scores are random, but fixed for each prefix's number."""
    vectors = np.random.default_rng(0).normal(size=(known, 8)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    def network(rows):
        scores = [np.random.default_rng(row).normal(size=known) for row in rows]
        return AllScores(np.array(scores, np.float32), np.ones(len(rows), bool), vectors)

    return network


def features_of(requests, scores, quotas=QUOTAS):
    """For each row, a dict from candidate to a dict of its features."""
    candidates = Candidates.proposed(requests, scores, quotas)
    names, features = describe(Evidence(requests, scores, candidates))
    return [
        {
            item: dict(zip(names, features[:, row, column].tolist(), strict=True))
            for column, item in enumerate(items)
            if item
        }
        for row, items in enumerate(candidates.items.tolist())
    ]


def random_ranker():
    """Every feature moves its scores."""
    requests = Requests.after(Sessions.from_lists([[1]]), ClickIndex().snapshot)
    ranker = Ranker(list(features_of(requests, clueless_network(3)([0]))[0][1]), QUOTAS)
    generator = torch.Generator().manual_seed(0)
    for weight in ranker.parameters():
        torch.nn.init.normal_(weight, std=0.1, generator=generator)
    ranker.low.fill_(-20)
    ranker.high.fill_(20)
    return ranker
