"""Expected values are Unicode's simple case mappings, which change one character for one."""

import unicodedata

import polars as pl
import pytest

from dtsxpy.values.casing import upper, upper_column

WESTERN = ["café", "", None, "a\0b"] * 6000


@pytest.mark.parametrize(("text", "raised"), [("Straße", "STRAßE"), ("ẞß", "ẞß"), ("ᾳ", "ᾼ"), ("ŉıǆ", "ŉIǄ")])
def test_a_character_is_raised_to_one_character(text, raised):
    assert upper(text) == raised
    assert upper_column(pl.Series([text])).to_list() == [raised]
    assert upper_column(pl.Series([*WESTERN, text])).to_list()[-5:] == ["CAFÉ", "", None, "A\0B", raised]


def test_a_large_column_of_every_letter_is_raised_like_single_values():
    letters = [chr(point) for point in range(0x1F000) if unicodedata.category(chr(point)) not in ("Cn", "Cs")]
    raised = upper_column(pl.Series(["é", *letters])).to_list()[1:]
    # Arrow may know capitals that are newer than this Python.
    pairs = [(each, big) for each, big in zip(letters, raised, strict=True) if unicodedata.category(big) != "Cn"]
    assert [big for _, big in pairs] == [upper(each) for each, _ in pairs]
