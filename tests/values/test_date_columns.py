"""A large column must convert as its values do one by one."""

from datetime import date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsxpy.values.casts import converter
from dtsxpy.values.column_casts import convert_column, text_column
from dtsxpy.values.columns import by_value
from dtsxpy.values.formatting import to_text
from dtsxpy.values.locales import locale_of
from dtsxpy.values.types import DATE, DT, WSTR, DataType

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


SPELLINGS = ["{0:%Y-%m-%d}", "{0:%Y-%m-%dT%H:%M:%S.%f}", "{0.month}/{0.day}/{0.year} {0.hour}:{0:%M}"]
SPELLINGS += ["{0:%m/%d/%Y %I:%M:%S %p}", "{0:%d.%m.%Y %H:%M:%S %p}", "{0:%d-%m-%Y %I:%M %p}", "{0:%d-%b-%y}"]
SPELLINGS += ["{0:%Y-%m-%d %H:%M:%S.%f}7", "{0:%d.%m.%Y %I:%M:%S.%f}099 PM"]


@given(st.lists(st.builds(str.format, st.sampled_from(SPELLINGS), st.datetimes()), min_size=1), st.booleans())
def test_a_column_in_several_forms_is_read_like_single_values(texts, day_first):
    locale, target = locale_of(2057 if day_first else 1033), DataType(DT.DBTIMESTAMP2, scale=7)
    expected = by_value(converter(WSTR, target, locale, False), [pl.Series(texts)], target)
    assert convert_column(pl.Series(texts), WSTR, target, locale).values.to_list() == expected.values.to_list()


@pytest.mark.parametrize("lcid", [1033, 1026, 1028, 1031, 1041, 1042, 1054, 2058, 3084, 4096])
def test_a_column_of_local_dates_is_spelled_like_single_values(lcid):
    moments = [datetime(2005, 3, 4, 11, 6, 8), datetime(100, 12, 31, 12), datetime(1960, 1, 2, 0, 0, 0, 5000)]
    moments += [datetime(1899, 12, 30, 0, 30), datetime(1899, 12, 30), datetime(9999, 12, 31, 23, 59, 59)]
    texts = text_column(pl.Series([*moments, None]), DATE, locale_of(lcid))
    assert texts.to_list() == [*(to_text(each, DATE, locale_of(lcid)) for each in moments), None]
