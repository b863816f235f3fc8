"""Expected values follow Microsoft's pages on Sort, Merge, Merge Join and Aggregate, and Windows' word sort."""

import operator
from decimal import Decimal
from functools import reduce

import pytest


def words(*texts):
    return [(text,) for text in texts]


def test_sort_orders_text_as_windows_does(package, run_flow):
    given = words("Zoo", "co-op", None, "apple", "Apple", "_x", "coop", "cop", "éa", "eb", "10", "9")
    rows = package.data_flow().rows({"word": "wstr(9)"}, given).sort("word").collect()
    run_flow(package)
    assert rows == words(None, "_x", "10", "9", "apple", "Apple", "coop", "co-op", "cop", "éa", "eb", "Zoo")


def test_sort_judges_duplicates_by_key_under_its_flags(package, run_flow):
    source = package.data_flow().rows({"word": "wstr(9)", "n": "i4"}, [("a", 1), ("b", 2), ("A", 3), (None, 4)])
    rows = source.sort("-word", flags=1, distinct=True).collect()
    run_flow(package)
    assert rows == [("b", 2), ("A", 3), (None, 4)]


def test_merge_interleaves(package, run_flow):
    flow = package.data_flow()
    left, right = (flow.rows({"n": "i4"}, rows).sort("n") for rows in ([(4,), (1,)], [(2,), (5,)]))
    rows = left.union(right, class_id="Microsoft.Merge").collect()
    run_flow(package)
    assert rows == [(1,), (2,), (4,), (5,)]


@pytest.mark.parametrize(
    ("join_type", "expected"),
    [
        (2, [(None, "x"), (2, "b"), (2, "c")]),
        (1, [(None, "x"), (1, None), (2, "b"), (2, "c")]),
        (0, [(None, "x"), (1, None), (2, "b"), (2, "c"), (None, "d")]),
    ],
)
def test_merge_join(package, run_flow, join_type, expected):
    flow = package.data_flow()
    left = flow.rows({"n": "i4"}, [(2,), (1,), (None,)]).sort("n")
    right = flow.rows({"m": "i4", "tag": "wstr(1)"}, [(2, "b"), (3, "d"), (2, "c"), (None, "x")]).sort("m")
    rows = left.merge_join(right, join_type, ["n"], ["tag"]).collect()
    run_flow(package)
    assert rows == expected


def test_aggregate_skips_nulls_and_keeps_a_null_group(package, run_flow):
    given = [("a", 1, "Z"), ("a", 2, "b"), ("a", 2, None), (None, None, None), ("a", None, "B")]
    source = package.data_flow().rows({"key": "wstr(1)", "n": "i4", "word": "wstr(1)"}, given)
    measures = {"key": (0, "key", "wstr(1)"), "count": (1, "n", "ui8"), "all": (2, None, "ui8")}
    measures |= {"distinct": (3, "n", "ui4"), "sum": (4, "n", "i8"), "mean": (5, "n", "r8")}
    rows = source.aggregate(measures | {"first": (6, "word", "wstr(1)"), "last": (7, "word", "wstr(1)")}).collect()
    run_flow(package)
    assert rows == [(None, 0, 1, 0, None, None, None, None), ("a", 3, 4, 2, 5, 5 / 3, "b", "Z")]


def test_aggregate_of_nothing_is_one_row(package, run_flow):
    source = package.data_flow().rows({"n": "cy"}, [])
    measures = {"all": (2, None, "ui8"), "sum": (4, "n", "cy"), "top": (7, "n", "cy"), "distinct": (3, "n", "ui4")}
    rows = source.aggregate(measures).collect()
    run_flow(package)
    assert rows == [(0, None, None, 0)]


def test_sums_are_exact_and_never_wrap(package, run_flow):
    source = package.data_flow().rows({"n": "i4", "m": "numeric(5,2)"}, [(2**31 - 1, Decimal("0.10"))] * 3)
    rows = source.aggregate({"n": (4, "n", "i8"), "m": (4, "m", "numeric(5,2)"), "mean": (5, "m", "cy")}).collect()
    run_flow(package)
    assert rows == [(3 * (2**31 - 1), Decimal("0.30"), Decimal("0.1"))]


@pytest.mark.parametrize("keys", [{}, {"key": (0, "key", "i4")}])
def test_floats_are_added_in_the_order_of_their_rows(package, run_flow, keys):
    numbers = [1e16, 1.0, None, -1e16, 0.1] * 60 + [0.7] * 300
    source = package.data_flow().rows({"key": "i4", "x": "r8"}, [(1, each) for each in numbers])
    rows = source.aggregate({"sum": (4, "x", "r8")} | keys).collect("sum")
    run_flow(package)
    assert rows == [(reduce(operator.add, filter(None, numbers)),)]


def test_a_sum_that_does_not_fit_fails(package, run_flow):
    package.data_flow().rows({"n": "i8"}, [(2**63 - 1,)] * 2).aggregate({"total": (4, "n", "i8")}).collect()
    assert "'total'" in run_flow(package, fails=True).errors
