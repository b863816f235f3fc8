"""ROUND of a double, whose columnar form must find the ties that the single-value form sees in its digits."""

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from dtsxpy.expressions.math_functions import rounded, rounded_column
from dtsxpy.values.types import R8

written = st.builds(lambda units, scale: float(f"{units}e-{scale}"), st.integers(-(10**13), 10**13), st.integers(0, 8))
ties = st.builds(lambda units, scale: float(f"{units}5e-{scale}"), st.integers(-(10**12), 10**12), st.integers(1, 7))


@given(st.lists(written | ties | st.floats(allow_nan=False), min_size=2), st.integers(0, 6) | st.just(22))
def test_a_column_is_rounded_like_single_values(numbers, digits):
    values, faults = rounded_column("ROUND", R8, pl.Series(numbers), pl.Series([digits]))
    assert (values.to_list(), faults) == ([rounded("ROUND", R8, each, digits) for each in numbers], None)
