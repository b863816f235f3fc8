"""A large column must convert as its values do one by one."""

from datetime import date, timedelta

import polars as pl
import pytest

from dtsxpy.values.casts import converter
from dtsxpy.values.column_casts import convert_column
from dtsxpy.values.columns import by_value
from dtsxpy.values.locales import locale_of
from dtsxpy.values.types import DT, WSTR, DataType

DAYS = [date(2019, 12, 1) + timedelta(number % 900) for number in range(21_000)]
ODD = [
    None,
    "",
    "2021-02-29",
    "20-1-2",
    "0000-01-01",
    "1753-01-01",
    "9999-12-31",
    "1/2/2020",
    "31/12/1999",
    "02/01/0000",
]


@pytest.mark.parametrize("kind", [DT.DBDATE, DT.DBTIMESTAMP])
@pytest.mark.parametrize(
    ("lcid", "form"),
    [(1033, "{0}"), (1033, "{0.month}/{0.day}/{0.year}"), (2057, "{0:%d/%m/%Y}"), (1031, "{0.day}.{0:%m.%Y}")],
)
def test_a_large_column_of_days_is_read_like_single_values(kind, lcid, form):
    texts, target = pl.Series([*map(form.format, DAYS), *ODD]), DataType(kind)
    values, faults = convert_column(texts, WSTR, target, locale_of(lcid))
    expected = by_value(converter(WSTR, target, locale_of(lcid), False), [texts], target)
    assert values.cast(pl.Date).to_list()[: len(DAYS)] == DAYS
    assert (values.to_list(), faults.to_list()) == (expected.values.to_list(), expected.faults.to_list())


@pytest.mark.parametrize("type", [DataType(DT.NUMERIC, precision=4, scale=2), DataType(DT.DECIMAL, scale=2)])
def test_decimals_at_the_edge_of_their_type_are_read_like_single_values(type):
    texts = pl.Series(["99.99", "-99.99", "100.00", "-100.00", "7" * 27 + ".00", "8" * 27 + ".00", "1e.00", "1e1.00"])
    values, faults = convert_column(texts, WSTR, type)
    expected = by_value(converter(WSTR, type, locale_of(1033), False), [texts], type)
    assert (values.to_list(), faults.to_list()) == (expected.values.to_list(), expected.faults.to_list())
