"""Expected values follow Microsoft's pages on each transformation and on error handling in data."""

import copy
from decimal import Decimal

import pytest

from tests.support.flow_xml import IGNORE, REDIRECT


def test_derived_columns_all_see_the_original_values(package, run_flow):
    source = package.data_flow().rows({"a": "i4", "b": "i4"}, [(1, 2), (3, None)])
    rows = source.derive({"a": (None, "b"), "b": (None, "a"), "sum": ("i8", "a + b")}).collect()
    run_flow(package)
    assert rows == [(2, 1, 3), (None, 3, None)]


@pytest.mark.parametrize(("tag", "says"), [("outputColumn", "'b' twice"), ("output", "the same id")])
def test_what_is_listed_twice_is_refused(package, run_flow, tag, says):
    derived = package.data_flow().rows({"a": "i4"}, [(1,)]).derive({"b": ("i4", "a")})
    derived.collect()
    (element,) = derived.element.iter(tag)
    element.addnext(copy.deepcopy(element))
    assert says in run_flow(package, fails=True).errors


def test_a_failing_row_is_named_with_its_column_and_cause(package, run_flow):
    package.data_flow().rows({"n": "i4"}, [(1,), (0,)]).derive({"share": ("i4", "10 / n")}).collect()
    assert "Row 2, column 'share': Division by zero." in run_flow(package, fails=True).errors


def test_only_the_branch_that_a_row_takes_can_fail_it(package, run_flow):
    source = package.data_flow().rows({"n": "i4"}, [(5,), (0,), (None,)])
    rows = source.derive({"share": ("i4", "n == 0 ? -1 : 10 / n")}).collect("share")
    run_flow(package)
    assert rows == [(2,), (-1,), (None,)]


def test_ignoring_gives_null_for_an_error_and_the_prefix_for_a_truncation(package, run_flow):
    source = package.data_flow().rows({"text": "wstr(9)"}, [("12",), ("twelve",)])
    rows = source.convert({"n": ("text", "i4"), "short": ("text", "wstr(3)")}, IGNORE).collect("n", "short")
    run_flow(package)
    assert rows == [(12, "12"), (None, "twe")]


def test_redirected_rows_leave_as_they_came_with_the_first_fault(package, run_flow):
    source = package.data_flow().rows({"text": "wstr(9)"}, [("1.999",), ("x",), ("1000",)])
    output = source.convert({"n": ("text", "numeric(4,2)")}, REDIRECT)
    good, bad = output.collect("n"), output.error.collect("text", "ErrorCode")
    run_flow(package)
    assert good == [(Decimal("1.99"),)]
    assert bad == [("x", -1071607681), ("1000", -1071607678)]


def test_rows_redirected_to_nowhere_are_counted_in_a_warning(package, run_flow):
    package.data_flow().rows({"text": "wstr(9)"}, [("x",), ("y",)]).convert({"n": ("text", "i4")}, REDIRECT).collect()
    assert "2 row(s)" in run_flow(package).warnings


def test_the_first_true_condition_takes_the_row_and_spares_it_later_ones(package, run_flow):
    outputs = package.data_flow().rows({"n": "i4"}, [(0,), (2,), (20,)]).split("n == 0", "10 / n > 1")
    zero, small, rest = (output.collect() for output in outputs)
    run_flow(package)
    assert (zero, small, rest) == ([(0,)], [(2,)], [(20,)])


def test_a_null_condition_is_an_error(package, run_flow):
    package.data_flow().rows({"n": "i4"}, [(None,)]).split("n > 0")[1].collect()
    assert "NULL" in run_flow(package, fails=True).errors


def test_an_ignored_null_condition_is_false(package, run_flow):
    rest = package.data_flow().rows({"n": "i4"}, [(None,)]).split("n > 0", dispositions=IGNORE)[1].collect()
    run_flow(package)
    assert rest == [(None,)]


def test_multicast_union_and_row_count(package, run_flow):
    package.variable("Rows", "i4", 0)
    first, second = package.data_flow().rows({"n": "i4"}, [(1,), (2,)]).multicast()
    rows = first.derive({"extra": ("bool", "TRUE")}).union(second).count("User::Rows").collect()
    assert run_flow(package)["Rows"] == 4
    assert sorted(rows, key=str) == [(1, None), (1, True), (2, None), (2, True)]
