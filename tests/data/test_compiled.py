import pytest
from numba import njit

from recbole_stchgat.data.compiled import compiled


def test_a_loop_runs_where_numba_has_no_place_for_its_cache():
    double = eval("lambda x: 2 * x")  # it has no file, and so no folder beside one
    with pytest.raises(RuntimeError, match="no locator"):
        njit(cache=True)(double)
    assert compiled(double)(21) == 42
