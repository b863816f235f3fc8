"""A query's result as JSON, CSV or a table."""

import csv
import io
import json
from datetime import date, time
from decimal import Decimal

from dtsxpy.reports.spreadsheets import inert
from dtsxpy.reports.terminal import printable, printable_json
from dtsxpy.values.formatting import to_text
from dtsxpy.values.native import to_native
from dtsxpy.values.tables import Table
from dtsxpy.values.types import DT, DataType, Value


def _plain(value: Value, type: DataType) -> object:
    """Decimals as strings, and dates and times in ISO 8601."""
    if value is not None and type.kind in (DT.DBTIMESTAMP2, DT.DBTIME2, DT.DBTIMESTAMPOFFSET):
        return to_text(value, type).replace(" ", "T", type.kind is not DT.DBTIME2).replace(" ", "")
    native = to_native(value, type)
    if isinstance(native, date | time):
        return native.isoformat()
    if isinstance(native, Decimal):
        return f"{native:f}"
    if isinstance(native, bytes):
        return "0x" + native.hex().upper()
    if native is not None and type.kind is DT.R4:
        return float(f"{native:.7g}")
    return str(native).upper() if native is not None and type.kind is DT.GUID else native


def plain_rows(table: Table) -> list[list[object]]:
    return [
        [_plain(value, column.type) for value, column in zip(row, table.columns, strict=True)] for row in table.rows()
    ]


def as_json(table: Table | None) -> str:
    if table is None:
        return "[]"
    names: list[str] = []
    for number, column in enumerate(table.columns, 1):
        names.append(column.name if column.name and column.name not in names else f"{column.name or 'column'}_{number}")
    rows = [dict(zip(names, row, strict=True)) for row in plain_rows(table)]
    return printable_json(json.dumps(rows, indent=2, ensure_ascii=False))


def as_csv(table: Table) -> str:
    text = io.StringIO()
    rows: list[list[object]] = [[column.name for column in table.columns], *plain_rows(table)]
    cells = ([inert(each) if isinstance(each, str) else each for each in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().removesuffix("\n")


def print_table(table: Table) -> None:
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid()
    for column in table.columns:
        grid.add_column(Text(printable(column.name)), overflow="fold")
    for row in plain_rows(table):
        grid.add_row(*(Text("NULL", "dim") if value is None else Text(printable(str(value))) for value in row))
    Console().print(grid)
