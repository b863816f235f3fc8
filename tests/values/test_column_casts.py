"""The single-value conversion is the referee for the columnar one."""

import gc
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtsxpy.values.casts import converter
from dtsxpy.values.collation import key_column, text_key
from dtsxpy.values.column_casts import convert_column
from dtsxpy.values.columns import dtype_of, series_of
from dtsxpy.values.faults import ValueFault
from dtsxpy.values.locales import locale_of
from dtsxpy.values.types import WSTR
from tests.support.package_xml import data_type
from tests.support.strategies import texts, values_of

TYPES = [
    *("i1", "i4", "i8", "ui1", "ui8", "r4", "r8", "bool", "cy", "decimal(2)", "numeric(5,0)", "numeric(9,2)"),
    *("numeric(38,20)", "wstr", "str", "nText", "bytes", "guid", "date", "dbDate", "dbTime", "dbTime2(3)"),
    *("dbTimeStamp", "dbTimeStamp2(7)", "dbTimeStampOffset(2)"),
]  # fmt: skip
TARGETS = [data_type(each) for each in (*TYPES, "wstr(3)", "str(3)", "str(4,65001)", "str(4,932)", "bytes(2)")]


def outcome(function, value):
    try:
        return None if value is None else function(value), 0
    except ValueFault as fault:
        return fault.kept, fault.fault


@pytest.mark.parametrize("source", TYPES)
@settings(max_examples=12)
@given(data=st.data(), lcid=st.sampled_from([1033, 1031]), fast_parse=st.booleans())
def test_a_column_converts_as_its_values_do(source, data, lcid, fast_parse):
    source, locale = data_type(source), locale_of(lcid)
    values = data.draw(st.lists(values_of(source), min_size=1, max_size=12)) * data.draw(st.sampled_from([1, 64]))
    for target in TARGETS:
        converted, faults = convert_column(series_of(values, source), source, target, locale, fast_parse)
        assert converted.dtype == dtype_of(target), target
        got = list(zip(converted, [0] * len(values) if faults is None else faults, strict=True))
        assert got == [outcome(converter(source, target, locale, fast_parse), value) for value in values], target


@given(
    st.lists(st.none() | texts | st.text("aZ -'\t\0\x02éß\U000f0000")),
    st.sampled_from([0, 1, 3, 4, 0x1000]),
    st.sampled_from([1033, 1045]),
    st.sampled_from([1, 1001]),
)
def test_a_column_has_the_sort_keys_of_its_values(values, flags, lcid, repeats):
    keys = key_column(series_of(values * repeats, WSTR), WSTR, locale_of(lcid), flags)
    expected = [None if each is None else text_key(each, locale_of(lcid), flags) for each in values]
    assert keys.to_list() == expected * repeats


def test_a_value_that_fails_does_not_keep_its_column_alive():
    column = series_of(["1", "n/a"], WSTR)
    alive = weakref.ref(column)
    gc.disable()
    try:
        assert convert_column(column, WSTR, data_type("i4")).values.to_list() == [1, None]
        del column
        assert alive() is None
    finally:
        gc.enable()


def assert_converted_like_single_values(values, source, target, locale):
    converted, faults = convert_column(series_of(values, source), source, target, locale)
    got = list(zip(converted, [0] * len(values) if faults is None else faults, strict=True))
    assert got == [outcome(converter(source, target, locale), value) for value in values]


grouped = st.from_regex(r"-?[0-9]{1,4}([,.\u202f][0-9]{2,3}){0,3}", fullmatch=True)


@given(st.lists(grouped, min_size=1), st.sampled_from([1033, 1031, 1036]), st.sampled_from(["i4", "r8", "decimal(2)"]))
def test_grouped_numbers_convert_as_their_values_do(values, lcid, target):
    assert_converted_like_single_values(values, WSTR, data_type(target), locale_of(lcid))


computed = st.builds(lambda a, b, c: a / 100 * b / c, *[st.integers(-(10**7), 10**7)] * 2, st.sampled_from([1, 7, 1e9]))


@given(st.lists(computed, min_size=1), st.sampled_from(["numeric(9,2)", "numeric(38,20)", "decimal(0)", "cy"]))
def test_computed_doubles_become_decimals_as_their_values_do(values, target):
    assert_converted_like_single_values(values, data_type("r8"), data_type(target), locale_of(1033))
