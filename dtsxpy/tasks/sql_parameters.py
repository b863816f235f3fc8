"""Execute SQL's parameters, in the style of each provider."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from dtsxpy.connections.databases.routes import route_of
from dtsxpy.connections.databases.session import Direction, Outcome, Parameter
from dtsxpy.connections.databases.sql_text import skeleton, split_at_markers, with_markers
from dtsxpy.connections.resolved import ResolvedConnection
from dtsxpy.errors import PackageError
from dtsxpy.model.settings import Settings
from dtsxpy.runtime.task import Setup
from dtsxpy.runtime.variables import Variable
from dtsxpy.tasks.sql_results import Style, store
from dtsxpy.tsql.batches import Batch
from dtsxpy.values import code_pages
from dtsxpy.values.casts import convert
from dtsxpy.values.faults import ValueFault
from dtsxpy.values.native import from_native, to_native, typed
from dtsxpy.values.types import DT, NUMBERS, OBJECT, PARAMETERS, STRINGS, WSTR, DataType, Value

_QUERY_FAILED = 0xC002F210
_MARKERS = re.compile(r"\?|(?<![@\w])@\w+")
_COLON_MARKER = re.compile(r"(?<![:\w]):(?=(\w+))")
_CALL = re.compile(r"\s*\{\s*(\?\s*=\s*)?call\s+(.+?)\s*(?:\((.*)\))?\s*\}[\s;]*", re.IGNORECASE | re.DOTALL)
_DIRECTIONS = {1: "Input", 2: "Output", 4: "ReturnValue"}

# A binding's DataType is in the provider's own numbers: DBTYPE and ADO's DataTypeEnum, ODBC's, or .NET's DbType.
_NUMBERS: dict[DT, tuple[tuple[int, ...], ...]] = {
    DT.STR: ((129, 200, 201), (1, 12, -1), (0, 22)),
    DT.WSTR: ((8, 130, 202, 203), (-8, -9, -10), (16, 23, 25)),
    DT.BYTES: ((128, 204, 205), (-2, -3, -4), (1,)),
    DT.BOOL: ((11,), (-7,), (3,)),
    DT.GUID: ((72,), (-11,), (9,)),
    DT.I1: ((16,), (), (14,)),
    DT.I2: ((2,), (5,), (10,)),
    DT.I4: ((3,), (4,), (11,)),
    DT.I8: ((20,), (-5,), (12,)),
    DT.UI1: ((17,), (-6,), (2,)),
    DT.UI2: ((18,), (), (18,)),
    DT.UI4: ((19,), (), (19,)),
    DT.UI8: ((21,), (), (20,)),
    DT.R4: ((4,), (7,), (15,)),
    DT.R8: ((5,), (6, 8), (8,)),
    DT.CY: ((6,), (), (4,)),
    DT.NUMERIC: ((14, 131, 139), (2, 3), (7, 21)),
    DT.DBDATE: ((133,), (9, 91), (5,)),
    DT.DBTIME: ((134,), (10, 92), ()),
    DT.DBTIME2: ((145,), (), (17,)),
    DT.DBTIMESTAMP: ((7, 64, 135), (11, 93), (6,)),
    DT.DBTIMESTAMP2: ((), (), (26,)),
    DT.DBTIMESTAMPOFFSET: ((146,), (), (27,)),
}
_OLE_DB_TYPES, _ODBC_TYPES, _DOT_NET_TYPES = (
    {number: kind for kind, numbers in _NUMBERS.items() for number in numbers[provider]} for provider in range(3)
)
_EXACT = DataType(DT.NUMERIC, precision=38, scale=10)


class Binding(NamedTuple):
    """`kind` is None where the provider's type is a variant, which takes the variable's own."""

    name: str
    variable: Variable
    direction: Direction
    kind: DT | None
    size: int


class Statement(NamedTuple):
    batch: Batch
    bindings: Sequence[Binding]


def style_of(connection: ResolvedConnection) -> Style:
    if connection.kind == "ADO.NET":
        positional = any(word in connection.provider.lower() for word in ("odbc", "oledb"))
        return Style.DOT_NET_POSITIONAL if positional else Style.DOT_NET
    return {"ODBC": Style.ODBC, "ADO": Style.ADO}.get(connection.kind, Style.OLE_DB)


class Bindings:
    def __init__(self, setup: Setup, style: Style) -> None:
        self.style = style
        self.locale = setup.scope.locale
        self.is_procedure = setup.settings.flag("IsStoredProcedure")
        stored = [Settings(part.properties) for part in setup.definition.parts_named("ParameterBinding")]
        self.all = [self._binding(each, setup) for each in stored]
        if style in (Style.OLE_DB, Style.ODBC) and all(each.name.isdigit() for each in self.all):
            self.all.sort(key=lambda each: int(each.name))

    def _binding(self, stored: Settings, setup: Setup) -> Binding:
        types = _DOT_NET_TYPES if self.style.is_dot_net else _ODBC_TYPES if self.style is Style.ODBC else _OLE_DB_TYPES
        name = stored.text("ParameterName").strip()
        return Binding(
            "@" + name.lstrip("@:") if self.style is Style.DOT_NET else name,
            setup.scope.variable(stored.text("DtsVariableName")),
            Direction(stored.choice("ParameterDirection", _DIRECTIONS, "Input")),
            types.get(stored.integer("DataType", -999)),
            stored.integer("ParameterSize"),
        )

    def statements(self, batches: Sequence[Batch], connection: ResolvedConnection) -> list[Statement]:
        """Each batch with the bindings of its own markers."""
        if self.is_procedure and len(batches) == 1 and (call := self._procedure_call(batches[0], connection)):
            return [call]
        if not self.all:
            return [Statement(_as_transact_sql(batch, (), connection), ()) for batch in batches]
        if self.style is Style.DOT_NET and "sqlclient" not in connection.provider.lower():
            batches = list(map(self._with_at_signs, batches))
        markers = [_MARKERS.findall(skeleton(batch.text)) for batch in batches]
        if self.style is Style.DOT_NET:
            names = [{marker.lower() for marker in found} for found in markers]
            shares = [[each for each in self.all if each.name.lower() in used] for used in names]
        else:
            shares = self._shares([found.count("?") for found in markers])
        pairs = zip(batches, shares, strict=True)
        return [Statement(_as_transact_sql(batch, share, connection), share) for batch, share in pairs]

    def _with_at_signs(self, batch: Batch) -> Batch:
        """Oracle's and PostgreSQL's providers write `:name`."""
        names, text = {each.name.lower() for each in self.all}, batch.text
        for found in _COLON_MARKER.finditer(skeleton(text)):
            if f"@{found[1]}".lower() in names:
                text = f"{text[: found.start()]}@{text[found.end() :]}"
        return batch._replace(text=text)

    def _shares(self, counts: list[int]) -> list[list[Binding]]:
        if sum(counts) == len(self.all):
            rest = iter(self.all)
            return [[next(rest) for _ in range(count)] for count in counts]
        # A mapping that the statement has outgrown is harmless, and several batches can repeat the same markers.
        if max(counts, default=0) <= len(self.all):
            return [self.all[:count] for count in counts]
        raise PackageError(
            f"The statement has {sum(counts)} parameter marker(s), and the task maps {len(self.all)}.",
            fix="Map a variable to each '?'.",
            code=_QUERY_FAILED,
        )

    def _procedure_call(self, batch: Batch, connection: ResolvedConnection) -> Statement | None:
        name = batch.text.strip().rstrip(";")
        if not re.fullmatch(r"""(?:\[[^\]]*\]|"[^"]*"|[\w.#$@])+""", name):
            return None  # The flag is left over from another kind of connection.
        returned = [each for each in self.all if each.direction is Direction.RETURN_VALUE][:1]
        passed = [each for each in self.all if each.direction is not Direction.RETURN_VALUE]
        named = self.style is Style.DOT_NET
        if not named and _reads_call_escapes(connection):
            text = f"{{{'? = ' * len(returned)}call {name}({', '.join('?' * len(passed))})}}"
            return Statement(batch._replace(text=text), returned + passed)
        if _is_another_engine(connection) and not returned:
            markers = ", ".join(each.name if named else "?" for each in passed)
            return Statement(batch._replace(text=f"CALL {name}({markers})"), passed)
        arguments = [
            (f"{each.name} = {each.name}" if named else "?") + " OUTPUT" * (each.direction is Direction.OUTPUT)
            for each in passed
        ]
        target = f"{returned[0].name if named else '?'} = " if returned else ""
        return Statement(batch._replace(text=f"EXEC {target}{name} {', '.join(arguments)}".strip()), returned + passed)

    def parameters(self, statement: Statement) -> list[Parameter]:
        named = self.style is Style.DOT_NET
        return [Parameter(*self._sent(each), each.direction, each.name * named) for each in statement.bindings]

    def store(self, statement: Statement, outcome: Outcome) -> None:
        for index, value in outcome.outputs.items():
            binding = statement.bindings[index]
            store(binding.variable, value, _output_type(binding))

    def _sent(self, binding: Binding) -> tuple[Value, DataType]:
        if binding.direction is not Direction.INPUT:
            return None, _output_type(binding)
        value, source = binding.variable.value, binding.variable.type
        if binding.variable.is_untyped:
            value, source = typed(value)
        target = _input_type(binding.kind, value, source)
        if target == OBJECT and value is None:
            return None, DataType(DT.WSTR)
        try:
            if target == OBJECT:
                raise PackageError(f"{binding.variable.name} holds an object, which no parameter can.")
            if source.kind is DT.BOOL and target.kind in NUMBERS and self.style.is_dot_net:
                value, source = int(value), DataType(DT.I4)
            if target.kind not in STRINGS:
                return from_native(to_native(value, source), target, self.locale), target
            text = convert(value, source, target, self.locale)
            # .NET cuts a value to its parameter's Size.
            return text[: binding.size] if text and binding.size > 0 and self.style.is_dot_net else text, target
        except ValueFault as fault:
            message = f"{binding.variable.name} does not fit the parameter {binding.name}: {fault}"
            raise PackageError(message, fix="Change the parameter's data type.", code=_QUERY_FAILED) from None


def _type_of(kind: DT) -> DataType:
    if kind in (DT.NUMERIC, DT.DECIMAL):
        return _EXACT
    if kind is DT.DATE:
        return DataType(DT.DBTIMESTAMP)
    return WSTR if kind is DT.STR else DataType(kind, scale=7 * ("scale" in PARAMETERS.get(kind, ())))


def _input_type(kind: DT | None, value: Value, source: DataType) -> DataType:
    if kind is DT.NUMERIC:
        # The binding has no scale, so the value keeps its own. Text may be in the package's locale.
        with suppress(InvalidOperation):
            return _EXACT if source.kind in STRINGS else typed(Decimal(str(value)))[1]
    # The server's code page is not known here, so the server itself narrows any other text.
    if kind is DT.STR and str(value).isascii():
        return DataType(DT.STR, code_page=code_pages.DEFAULT)
    return source if kind is None else _type_of(kind)


def _output_type(binding: Binding) -> DataType:
    if binding.direction is Direction.RETURN_VALUE:
        return DataType(DT.I4)
    return _type_of(binding.kind or (DT.WSTR if binding.variable.is_untyped else binding.variable.type.kind))


def _reads_call_escapes(connection: ResolvedConnection) -> bool:
    return route_of(connection) == "odbc"


def _is_another_engine(connection: ResolvedConnection) -> bool:
    """T-SQL reaches SQL Server as it is, and PostgreSQL translated."""
    route = route_of(connection)
    return route == "provider" or (
        route == "url" and not connection.connection_string.startswith(("postgres", "mssql"))
    )


def _as_transact_sql(batch: Batch, bindings: Sequence[Binding], connection: ResolvedConnection) -> Batch:
    """ODBC's `{? = call p(?)}` as `EXEC ? = p ? OUTPUT`, except for a driver that reads the escape itself."""
    call = _CALL.fullmatch(batch.text)
    if call is None or _reads_call_escapes(connection):
        return batch
    if _is_another_engine(connection) and not call[1]:
        return batch._replace(text=f"CALL {call[2]}({call[3] or ''})")
    pieces = split_at_markers(call[3] or "")
    markers = ["?" + " OUTPUT" * (each.direction is Direction.OUTPUT) for each in bindings[bool(call[1]) :]]
    arguments = with_markers(pieces, markers) if len(markers) == len(pieces) - 1 else call[3]
    return batch._replace(text=f"EXEC {'? = ' * bool(call[1])}{call[2]} {arguments}".strip())
