"""A session that runs T-SQL through dtsxpy's interpreter, on the embedded database or on PostgreSQL."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial

import polars as pl

from dtsxpy.connections.databases.session import Direction, Loader, LoadOptions, Outcome, Parameter, Session
from dtsxpy.errors import DatabaseError, PackageError
from dtsxpy.files.paths import PathMap
from dtsxpy.tsql import types
from dtsxpy.tsql.backend import Backend, Unit
from dtsxpy.tsql.catalog import Column
from dtsxpy.tsql.errors import SqlError
from dtsxpy.tsql.running.interpreter import Interpreter
from dtsxpy.tsql.running.loading import Load, arriving_as
from dtsxpy.tsql.running.results import Results, table_columns
from dtsxpy.tsql.running.state import Frame
from dtsxpy.tsql.scalars import conversion
from dtsxpy.tsql.syntax.statements import parse_name
from dtsxpy.tsql.translation import sources
from dtsxpy.tsql.translation.context import Field, Plan, Scope
from dtsxpy.tsql.translation.staging import Rules
from dtsxpy.tsql.types import SqlType
from dtsxpy.values.casts import convert
from dtsxpy.values.faults import ValueFault
from dtsxpy.values.locales import EN_US
from dtsxpy.values.native import from_native, to_native, typed
from dtsxpy.values.tables import Table, TableColumn, TableStream
from dtsxpy.values.types import DT, DataType, Value


def _read_bulk(
    paths: PathMap, path: str, options: dict[str, str], columns: Sequence[Column]
) -> tuple[list[Column], Iterator[pl.DataFrame]]:
    from dtsxpy.connections.databases.translated.bulk_files import read_bulk

    return read_bulk(paths, path, options, columns)


class TranslatedSession(Session):
    speaks_tsql = True

    def __init__(self, backend: Backend, database: str, paths: PathMap) -> None:
        self.backend = backend
        self.interpreter = Interpreter(backend, database, partial(_read_bulk, paths))
        self.loaders: list[_TableLoader] = []
        self._described: tuple[object, list[Field]] = None, []  # A destination asks twice.
        self._lock = threading.RLock()
        self._is_running = self._is_closed = False

    @contextmanager
    def working(self, timeout: int = 0, flush: bool = True) -> Iterator[Interpreter]:
        """One call at a time. Rows that loaders have gathered are stored first, so that the call sees them."""
        with self._lock:
            interpreter, timer = self.interpreter, threading.Timer(timeout, self.backend.interrupt) if timeout else None
            interpreter.stopping.clear()
            interpreter.deadline, self._is_running = timeout and time.monotonic() + timeout, True
            if timer:
                timer.daemon = True
                timer.start()
            try:
                for loader in self.loaders if flush else ():
                    loader.flush()
                yield interpreter
            except DatabaseError:
                interpreter.check_stopping()
                raise
            finally:
                interpreter.deadline, self._is_running = 0, False
                if timer:
                    timer.cancel()

    def _run(self, sql: str, parameters: Sequence[Parameter], timeout: int, results: Results) -> dict[int, Value]:
        frame, names, markers = Frame(), [], itertools.count()
        for parameter in parameters:
            name = f"@{parameter.name.lstrip('@').lower()}" if parameter.name else f"?{next(markers)}"
            names.append(name)
            frame.values[name], frame.types[name] = _sent(parameter)
            if parameter.direction is Direction.OUTPUT:
                frame.outputs.add(name)
        with self.working(timeout) as interpreter:
            interpreter.run_batch(frame, sql, results)
        return {
            place: _received(frame.values[name], frame.types[name], parameter.type)
            for place, (name, parameter) in enumerate(zip(names, parameters, strict=True))
            if parameter.direction is not Direction.INPUT
        }

    def execute(self, sql: str, parameters: Sequence[Parameter] = (), timeout: int = 0) -> Outcome:
        results = Results()
        outputs = self._run(sql, parameters, timeout, results)
        tables = [Table(table_columns(fields), frame) for fields, frame in results.tables]
        return Outcome(tables, results.row_count, outputs, results.messages)

    def read(self, sql: str, parameters: Sequence[Parameter] = (), timeout: int = 0) -> TableStream:
        results = Results(streaming=True)
        self._run(sql, parameters, timeout, results)
        if not results.stream:
            raise PackageError("The query returned no result set.")
        fields, frames = results.stream
        return TableStream(table_columns(fields), self._fetching(frames, timeout))

    def _fetching(self, frames: Iterator[pl.DataFrame], timeout: int) -> Iterator[pl.DataFrame]:
        while True:
            with self.working(timeout, flush=False):
                frame = next(frames, None)
            if frame is None:
                return
            yield frame

    def execute_for_each(self, sql: str, rows: Table, timeout: int = 0) -> bool:
        from dtsxpy.connections.databases.translated.sets import execute_as_set

        with self._lock:
            return execute_as_set(self, sql, rows, timeout)

    def read_beside(self, query: Callable[[str], str], rows: Table) -> Table | None:
        from dtsxpy.connections.databases.translated.sets import read_beside

        with self._lock:
            return read_beside(self, query, rows)

    def _fields(self, table: str) -> list[Field]:
        with self.working(flush=False) as interpreter:
            key = table, interpreter.full_name(name := parse_name(table)), self.backend.generation
            if self._described[0] != key or name.name.startswith(("#", "@")):
                self._described = key, sources.named(Scope(Plan(interpreter)), name).fields
            return self._described[1]

    def columns_of(self, table: str) -> list[TableColumn]:
        return table_columns(self._fields(table))

    def loader(self, table: str, columns: Sequence[TableColumn], options: LoadOptions) -> Loader:
        stored = {name: value.type for name, value in self._fields(table)}
        given = [Column(each.name, arriving_as(stored[each.name])) for each in columns]
        with self.working(flush=False) as interpreter:
            rules = (
                Rules(options.check_constraints, options.fire_triggers)
                if options.bulk or options.keep_identity
                else None
            )
            load = Load(interpreter, interpreter.full_name(parse_name(table)), given, rules, options.keep_nulls)
            self.loaders.append(_TableLoader(self, load, options))
        return self.loaders[-1]

    def begin(self, isolation_level: int = 0) -> None:
        with self.working() as interpreter:
            interpreter.transaction.begin()

    def prepare(self) -> bool:
        with self.working():
            self.backend.prepare()
        return False

    def commit(self) -> None:
        with self.working() as interpreter:
            interpreter.transaction.commit()

    def rollback(self) -> None:
        with self.working(flush=False) as interpreter:
            if interpreter.transactions:
                interpreter.transaction.rollback()

    def cancel(self) -> None:
        if self._is_running:
            self.interpreter.stopping.set()
            self.backend.interrupt()

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        # A connection that is lost has rolled back by itself.
        with closing(self.backend), suppress(DatabaseError):
            for loader in self.loaders[::-1]:
                loader.abandon()
            with self.working() as interpreter:
                interpreter.close()


class _TableLoader(Loader):
    """Where the load stands or falls as a whole, rows that cannot fail are gathered for fewer and larger inserts."""

    def __init__(self, session: TranslatedSession, load: Load, options: LoadOptions) -> None:
        self.session, self.load, self.options = session, load, options
        self._gathered: list[pl.DataFrame] = []
        self._bytes = 0.0
        self._unit: Unit | None = None

    def write(self, frame: pl.DataFrame) -> None:
        limit = self.session.backend.load_bytes
        with self.session.working(self.options.timeout, flush=False):
            if not (limit and self.options.all_or_nothing and self.load.cannot_fail(frame)):
                self.flush()
                self._store(frame)
                return
            self._gathered.append(frame)
            self._bytes += frame.estimated_size()
            if self._bytes >= limit:
                self.flush()

    def flush(self, is_last: bool = False) -> None:
        frames, self._gathered, self._bytes = self._gathered, [], 0
        if frames:
            self._store(pl.concat(frames, rechunk=False), is_last)

    def _store(self, frame: pl.DataFrame, is_last: bool = False) -> None:
        if self.options.all_or_nothing and not self._unit and not is_last:
            self._unit = self.session.backend.unit()
        with self._unit.active() if self._unit else nullcontext():
            self.load.store(frame)

    def finish(self) -> None:
        with self.session.working(self.options.timeout, flush=False):
            self.flush(is_last=True)
            self._end(keep=True)

    def abandon(self) -> None:
        with self.session.working(flush=False):
            self._end(keep=False)

    def _end(self, keep: bool) -> None:
        unit, self._unit, self._gathered = self._unit, None, []
        if self in self.session.loaders:
            self.session.loaders.remove(self)
        if unit:
            unit.end(keep)


def _sent(parameter: Parameter) -> tuple[Value, SqlType]:
    value, source = typed(parameter.value) if parameter.type.kind is DT.OBJECT else parameter[:2]
    type, is_input = types.sql_type(source), parameter.direction is Direction.INPUT
    if type.family in ("text", "binary"):
        # Drivers do not cut what they send, and size an input by its value.
        fits = len(value or "") <= (4000 if type.is_unicode else 8000) and (
            is_input or len(value or "") <= source.length
        )
        length = (4000 if type.is_unicode else 8000) if is_input else source.length
        return value, type._replace(length=length if fits and length else types.MAX)
    if value is None or type == types.NULL:
        return None, types.LONG_TEXT if type == types.NULL and not is_input else type
    if type.name == "decimal":
        exact = typed(value)[1]
        scale = max(type.scale, exact.scale) if not source.precision else type.scale
        digits = max(len(str(abs(int(value))).lstrip("0")) + scale, 1)
        type = types.decimal(min(max(source.precision, digits), 38) if is_input else type.precision, scale)
    elif type.family == "temporal":
        if type.name == "datetime" and value.year < 1753:
            type = types.DATETIME2
        if source.kind is not types.data_type(type).kind and type.name != "datetime":
            value = convert(value, source, types.data_type(type), EN_US)
    return conversion.convert(value, type, type), type


def _received(value: Value, type: SqlType, wanted: DataType) -> Value:
    source = types.data_type(type)
    try:
        return value if source.kind is wanted.kind else from_native(to_native(value, source), wanted)
    except ValueFault as fault:
        raise SqlError(8114, f"An output parameter does not fit its type: {fault}") from None
