import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recbole_stchgat.data.sessions import Sessions

lists_of_lists = st.lists(st.lists(st.integers(0, 5), max_size=6), max_size=6)


@given(lists_of_lists)
def test_distinct_keeps_first_appearances(lists):
    ragged = Sessions.from_lists(lists).clicks
    distinct, slots = ragged.distinct()
    assert distinct.tolist() == [list(dict.fromkeys(values)) for values in lists]
    assert (distinct.values[slots] == ragged.values).all()
    assert (distinct.owners[slots] == ragged.owners).all()


@given(lists_of_lists)
def test_where_and_places(lists):
    ragged = Sessions.from_lists(lists).clicks
    assert ragged.where(ragged.values > 2).tolist() == [[v for v in vs if v > 2] for vs in lists]
    expected = [np.flatnonzero(ragged.values == value).tolist() for value in range(6)]
    assert ragged.places(6).tolist() == expected


@given(lists_of_lists, st.integers(0, 6))
def test_cutting_and_joining_loses_nothing(lists, cut):
    sessions, cut = Sessions.from_lists(lists), min(cut, len(lists))
    joined = sessions.between(0, cut).followed_by(sessions.between(cut, len(lists)))
    assert joined.clicks.tolist() == lists
    assert sessions.select(np.arange(len(lists))[::-1]).clicks.tolist() == lists[::-1]
