"""Scoring a trained model beside its network and its rule, as `run` and `evaluate` report them."""

from recbole_stchgat.evaluation.evaluator import Evaluator, Method, network_alone
from recbole_stchgat.evaluation.ranks import FINAL, NETWORK, RULE, Ranks
from recbole_stchgat.ranking.pipeline import Pipeline, best_candidates
from recbole_stchgat.ranking.query import Best, Filters, Query
from recbole_stchgat.ranking.rules import RULES, Rule


def by_rule(rule: Rule) -> Method:
    """The rule with no help from any network, even where its list runs short."""

    def best(query: Query, k: int, filters: Filters) -> Best:
        assert query.requests is not None
        return best_candidates(query, rule.rank(query.requests, depth=max(k, 100)), k, filters)

    return best


def rank_all(evaluator: Evaluator, pipeline: Pipeline, rule: str | None, label: str) -> Ranks:
    methods: dict[str, Method] = {NETWORK: network_alone}
    if pipeline.is_reranked:
        methods[FINAL] = pipeline.best
    if rule is not None and evaluator.snapshot is not None:
        methods[RULE] = by_rule(RULES[rule])
    names = {FINAL: NETWORK} | {name: name for name in methods}
    return evaluator.ranks(methods, label).renamed(names)
