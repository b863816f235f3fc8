"""Columns of dates to text and back. Both are slow in Polars, so large columns go through tables."""

import re
from datetime import date
from functools import cache, lru_cache

import polars as pl

from dtsxpy.values import temporal
from dtsxpy.values.columns import choose, ticks_of, unless
from dtsxpy.values.types import DT, DataType, Value

_WORTH_A_TABLE = 20_000
_SAMPLE = 200
_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
_ISO_DAY = "%Y-%m-%d"
_EPOCH = date(1970, 1, 1)


def day_text(days: pl.Series) -> pl.Series:
    """Spelling a date is slow, and a column seldom spans as many days as it has rows."""
    first: Value = days.min()
    last: Value = days.max()
    if first is None or last - first > len(days):
        return days.cast(pl.Date).cast(pl.String)
    return pl.int_range(first, last + 1, eager=True).cast(pl.Date).cast(pl.String).gather(days - first)


def _clock_text(seconds: pl.Series) -> pl.Series:
    return (seconds * 10**9).cast(pl.Time).dt.to_string(" %H:%M:%S")


@cache
def _all_clock_texts() -> pl.Series:
    return _clock_text(pl.int_range(86400, eager=True))


def timestamp_text(values: pl.Series, type: DataType) -> pl.Series:
    ticks = ticks_of(values, type.kind)
    of_day = ticks % temporal.DAY // temporal.SECOND
    clocks = _all_clock_texts().gather(of_day) if len(ticks) > _WORTH_A_TABLE else _clock_text(of_day)
    seconds = day_text(ticks // temporal.DAY) + clocks
    fraction = ticks % temporal.SECOND
    if not type.fraction_digits or (type.kind is DT.DBTIMESTAMP and not fraction.max()):
        return seconds
    digits = fraction.cast(pl.String).str.zfill(7)
    if type.kind is DT.DBTIMESTAMP:
        return choose(fraction == 0, seconds, seconds + "." + digits + "00")
    return seconds + "." + digits.str.head(type.scale)


def parsed_moments(text: pl.Series, date_order: str | None) -> pl.Series | None:
    """Dates or datetimes in the form of the first value, and NULL for any other. None if that form is unusual."""
    first = str(text.drop_nulls()[0])
    day, shape = _ISO_DAY, "[0-9]{4}-[0-9]{2}-[0-9]{2}"
    if date_order in ("DMY", "MDY") and (local := re.match(r"\d\d?([-/.])\d\d?\1\d{4}", first)):
        day = local[1].join("%Y" if letter == "Y" else f"%{letter.lower()}" for letter in date_order)
        shape = f"[0-9]{{1,2}}[{local[1]}][0-9]{{1,2}}[{local[1]}][0-9]{{4}}"
    if timed := re.search(r"([ T])\d\d:\d\d:\d\d", first):
        shape += rf"{timed[1]}{_CLOCK}(?:\.[0-9]{{1,6}}0{{0,3}})?"
    if not re.fullmatch(shape, first):
        return None
    if timed:
        form = f"{day}{timed[1]}%H:%M:%S%.f"
        return _shaped(text, shape).str.to_datetime(form, time_unit="us", strict=False, cache=False)
    return (_days_by_calendar if len(text) > _WORTH_A_TABLE else _days)(text, day, shape)


def _shaped(text: pl.Series, shape: str) -> pl.Series:
    """Polars alone would read `20-1-2` as the year 20."""
    return unless(~text.str.contains(f"^{shape}$"), text)


def _days(text: pl.Series, form: str, shape: str) -> pl.Series:
    dates = _shaped(text, shape).str.to_date(form, strict=False, cache=False)
    return unless(dates < date.min, dates)


def _days_by_calendar(text: pl.Series, form: str, shape: str) -> pl.Series:
    """Looks each text up among the days of the years that a sample spans, and parses only the rest."""
    sample: list[str] = text.gather_every(len(text) // _SAMPLE).drop_nulls().to_list()
    years = [int(year) for year in re.findall("[12][0-9]{3}", " ".join(sample))]
    if not years or (max(years) - min(years)) * 365 > len(text):
        return _days(text, form, shape)
    is_padded = form == _ISO_DAY or min(map(len, sample)) >= len("31/12/1999")
    calendar = _calendar(min(years), max(years), form if is_padded else re.sub("%([dm])", r"%-\1", form))
    days_in = text.cast(calendar, strict=False).to_physical().cast(pl.Int32)
    dates = (days_in + (date(min(years), 1, 1) - _EPOCH).days).cast(pl.Date)
    if dates.null_count() > text.null_count():
        rest = (dates.is_null() & text.is_not_null()).arg_true()
        dates.scatter(rest, _days(text.gather(rest), form, shape))
    return dates


@lru_cache(16)
def _calendar(first_year: int, last_year: int, form: str) -> pl.Enum:
    return pl.Enum(pl.date_range(date(first_year, 1, 1), date(last_year, 12, 31), eager=True).dt.to_string(form))
