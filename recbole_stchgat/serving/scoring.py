"""Scoring a model that is in use, and perhaps another system, on a newer log."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from recbole_stchgat.data.outliers import without_outliers
from recbole_stchgat.data.sessions import DAY, Sessions
from recbole_stchgat.data.summary import Summary, counted
from recbole_stchgat.errors import UserError
from recbole_stchgat.evaluation.evaluator import Evaluator
from recbole_stchgat.evaluation.methods import rank_all
from recbole_stchgat.evaluation.other_system import OTHER, OtherLists, beside
from recbole_stchgat.ranking.index import Snapshot
from recbole_stchgat.ranking.query import Filters
from recbole_stchgat.ranking.rules import Rule
from recbole_stchgat.serving.inputs import Clicks
from recbole_stchgat.serving.vocabulary import Numbering
from recbole_stchgat.storage.models import TrainedModel

logger = logging.getLogger(__name__)
_PLACE = "place in the log"


def score_log(
    trained: TrainedModel,
    snapshot: Snapshot | None,
    clicks: Clicks,
    numbering: Numbering,
    filters: Filters,
    recommendations: Any,
) -> dict[str, Any]:
    """`clicks` are already in the model's numbers."""
    pipeline, scorer = trained.pipeline, trained.pipeline.scorer
    snapshot = _comparable(snapshot, clicks.sessions) if snapshot else None
    places = {_PLACE: clicks.sessions.clicks.owners}  # so that the names outlive the filtering
    events = _newer(
        replace(clicks.sessions, columns={**clicks.sessions.columns, **places}), trained, snapshot
    )
    sessions = events.at_least(2)
    if not len(sessions):
        raise UserError(
            "The log has no session of two clicks or more that is newer than the model."
        )
    other = None if recommendations is None else OtherLists.read(recommendations)

    rows = scorer.dataset.later(sessions, frozen_at=len(scorer.dataset.history))
    is_live = clicks.log is not None and clicks.log.has_click_times
    lone = events.select(np.flatnonzero(events.clicks.lengths == 1))
    if snapshot is not None:
        known = snapshot.attributes.in_the_past(len(numbering))
        snapshot = replace(snapshot, attributes=known)
    evaluator = Evaluator(scorer, rows, snapshot, sessions.followed_by(lone), is_live, filters)
    ranks = rank_all(evaluator, pipeline, trained.rule, "Evaluating")

    digits, spec = scorer.settings.evaluation.metric_decimal_place, scorer.dataset.config.spec
    facts = {
        "model": spec.name,
        "label": spec.label(sessions.has_times),
        "reranked": pipeline.is_reranked,
        "uses_rule": pipeline.is_reranked and isinstance(pipeline.ranker, Rule),
        "rule": trained.rule,
        "prefixes": len(evaluator.wanted),
        "unknown_targets": evaluator.unknown_targets,
        "test_by_event": ranks.by_event(evaluator.target_events, digits),
    }
    if other is not None:
        names = list(clicks.names())
        own_names = [names[place] for place in sessions.columns[_PLACE][sessions.offsets[:-1]]]
        theirs, is_scored = other.ranks(sessions, own_names, numbering.find, filters)
        theirs, is_scored = theirs[evaluator.wanted], is_scored[evaluator.wanted]
        ranks = beside(ranks, theirs, is_scored, rows.config)
        facts |= {"test_other": ranks.means(OTHER, digits), "prefixes": int(is_scored.sum())}
        facts["unknown_targets"] = int(
            (rows.prefixes.targets[evaluator.wanted][is_scored] == 0).sum()
        )
    figures = ranks.figures("test", digits)
    return {**(figures["test"] or {}), **figures, **facts}


def _comparable(snapshot: Snapshot, sessions: Sessions) -> Snapshot:
    """Without times on both sides, the observed events may be these very sessions."""
    if not snapshot.observed or (sessions.has_times and not np.isnan(snapshot.newest)):
        return snapshot
    if (before := snapshot.clicks.count - snapshot.observed) < 0:
        raise UserError(
            "Without times, the events that this model has observed cannot be told from these "
            "sessions. Give both their times, or score the model as it was trained."
        )
    logger.warning(
        "Without times to go by, the model is scored as it was before it observed events."
    )
    return replace(
        snapshot, clicks=replace(snapshot.clicks, count=before), newest=np.nan, observed=0
    )


def _newer(sessions: Sessions, trained: TrainedModel, snapshot: Snapshot | None) -> Sessions:
    """The model may have learned from the other sessions, so scoring them would flatter it."""
    ends, summary = trained.pipeline.scorer.dataset.history.ends, Summary()
    sessions = without_outliers(sessions.at_least(1), summary)
    if ends is not None and sessions.has_times:
        latest = ends[-1]
        if not (ends % DAY).any():  # with dates alone, the whole of the last day is training
            latest = np.nextafter(latest + DAY, 0)
        if snapshot is not None and snapshot.observed:
            latest = np.fmax(latest, snapshot.newest + 60)  # which is known to the minute
        older = int((sessions.ends <= latest).sum())
        if older:
            summary.note(f"Left out {counted(older, 'session')} that the model may have seen.")
        sessions = without_outliers(sessions.between(older, len(sessions)), summary)
    else:
        summary.note("Without times, the training period cannot be left out of the log.")
    for line in summary.lines:
        logger.warning(line)
    return sessions
