"""Columns as they cross to and from the host: whole arrays, with no Python loop over rows.

A column is three arrays: a byte a row that is 1 unless NULL, the values, and for some types one more Int64 a row.
`host/Data/ColumnWire.cs` is the other side.

| Type | Values | The Int64 |
| --- | --- | --- |
| integers and BOOL, floats | Int64, Float64 | |
| decimals | Int128, in units of the last digit | |
| dates and times | Int64 ticks | DBTIMESTAMPOFFSET's minutes |
| text and GUID in UTF-8, binary | all rows joined | where each row ends, after a first 0 |
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from dtsxpy.values import temporal
from dtsxpy.values.column_casts import convert_column
from dtsxpy.values.columns import dtype_of, frame_of, ticks_of, wide
from dtsxpy.values.tables import Table, TableColumn
from dtsxpy.values.types import BINARIES, DECIMALS, DT, FLOATS, TEMPORALS, TEXTS, DataType

_JOINED = TEXTS | BINARIES | {DT.GUID, DT.EMPTY, DT.NULL}


def describe(name: str, type: DataType) -> list[object]:
    return [name, int(type.kind), type.length, type.precision, type.fraction_digits, type.code_page]


def pack_column(values: pl.Series, type: DataType) -> list[bytes]:
    kind, extra = type.kind, b""
    if kind in _JOINED:
        array = values.cast(pl.Binary).rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
        ends = np.frombuffer(array.buffers()[1], np.int64)[array.offset : array.offset + len(array) + 1]
        data, extra = array.buffers()[2][ends[0] : ends[-1]].to_pybytes(), (ends - ends[0]).tobytes()
    elif kind in DECIMALS:
        array = values.rechunk().to_arrow()
        data = array.buffers()[1][array.offset * 16 : (array.offset + len(array)) * 16].to_pybytes()
    elif kind in TEMPORALS:
        data = _bytes_of(ticks_of(values, kind), pl.Int64())
        if kind is DT.DBTIMESTAMPOFFSET:
            minutes = (values % wide(temporal.OFFSET_SPAN)).cast(pl.Int64) - temporal.OFFSET_SPAN // 2
            extra = _bytes_of(minutes, pl.Int64())
    else:
        data = _bytes_of(values, pl.Float64() if kind in FLOATS else pl.UInt64() if kind is DT.UI8 else pl.Int64())
    return [_bytes_of(values.is_not_null(), pl.UInt8()), data, extra]


def unpack_column(packed: Sequence[bytes], type: DataType) -> pl.Series:
    """The host has checked that each value fits its type."""
    present, data, extra = packed
    kind, dtype = type.kind, dtype_of(type)
    validity = pa.py_buffer(np.packbits(np.frombuffer(present, np.uint8), bitorder="little"))

    def series(arrow_type: Any, *buffers: bytes) -> pl.Series:
        return pl.Series(pa.Array.from_buffers(arrow_type, len(present), [validity, *map(pa.py_buffer, buffers)]))

    if kind in _JOINED:
        values = series(pa.large_binary() if kind in BINARIES else pa.large_string(), extra, data)
        # Text takes on the limits of its code page, as it does in SSIS's buffers.
        return convert_column(values, DataType(DT.WSTR), type).values if kind is DT.STR else values
    if kind in DECIMALS:
        return series(pa.decimal128(38, type.fraction_digits), data)
    values = series(pa.float64() if kind in FLOATS else pa.uint64() if kind is DT.UI8 else pa.int64(), data)
    if kind is DT.DBTIMESTAMPOFFSET:
        minutes = series(pa.int64(), extra) + temporal.OFFSET_SPAN // 2
        return values.cast(dtype) * wide(temporal.OFFSET_SPAN) + minutes.cast(dtype)
    if dtype.is_temporal():
        values //= temporal.DAY if kind is DT.DBDATE else 10
    return values.cast(dtype)


def pack_table(table: Table) -> list[object]:
    return [
        [describe(column.name, column.type) for column in table.columns],
        table.frame.height,
        [pack_column(values, column.type) for values, column in zip(table.frame, table.columns, strict=True)],
    ]


def unpack_table(packed: Sequence[Any]) -> Table:
    described, height, data = packed
    columns = [TableColumn(name, DataType(DT(kind), *limits)) for name, kind, *limits in described]
    values = {str(index): unpack_column(each, columns[index].type) for index, each in enumerate(data)}
    return Table(columns, frame_of(values, height))


def _bytes_of(values: pl.Series, dtype: pl.DataType) -> bytes:
    return values.cast(dtype).fill_null(0).to_numpy().tobytes()
