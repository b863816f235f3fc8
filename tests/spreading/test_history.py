"""Expected values come from taking the items in order, as a plain loop does."""

from itertools import permutations, product
from types import SimpleNamespace

import pytest

from dtsxpy.model.settings import Settings
from dtsxpy.spreading.history import History
from dtsxpy.spreading.messages import Done

SET_BY_ITEM = ("ab", "a", "c", "ab")


@pytest.mark.parametrize("limit", range(4))
def test_items_that_finish_in_any_order_leave_what_they_would_in_order(limit):
    loop = SimpleNamespace(has_failed=False, error_count=0, settings=Settings({"MaximumErrorCount": str(limit)}))
    for counts in product(range(3), repeat=len(SET_BY_ITEM)):
        expected, errors, reports = {}, 0, []
        for number, (count, names) in enumerate(zip(counts, SET_BY_ITEM, strict=True), 1):
            reports.append(Done(number, 0, [(count, False)], False, False, dict.fromkeys(names, number)))
            if not 0 < limit <= errors:
                expected, errors = expected | reports[-1].values, errors + count
        for order in permutations(reports):
            history = History(loop)
            for done in order:
                history.add(done)
            assert history.values() == expected
