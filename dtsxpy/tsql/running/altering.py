"""ALTER TABLE, and the statements about indexes and triggers that come to the same."""

from typing import TYPE_CHECKING

from dtsxpy.tsql import types
from dtsxpy.tsql.catalog import Column, Definition, folded
from dtsxpy.tsql.errors import Refusal, SqlError
from dtsxpy.tsql.running.tables import (
    add_constraint,
    check_columns,
    existing,
    indexed,
    under_padding_option,
    validate_rows,
    with_base_types,
    with_default_name,
)
from dtsxpy.tsql.syntax import commands as c
from dtsxpy.tsql.syntax import nodes as n
from dtsxpy.tsql.syntax.statements import parse_expression
from dtsxpy.tsql.translation import sources
from dtsxpy.tsql.translation.context import Plan, Scope, Typed
from dtsxpy.tsql.translation.staging import default_of, stored_value

if TYPE_CHECKING:
    from dtsxpy.tsql.running.interpreter import Interpreter


def alter_table(session: "Interpreter", node: c.AlterTable) -> None:
    if node.action == "DROP INDEX" and node.if_exists and not session.find(node.name):
        return
    with session.backend.atomic():
        table = existing(session, node.name)
        match node.action:
            case "ADD":
                table = _add(session, _without(session, table, node.names, True), node)
            case "ALTER COLUMN":
                table = _alter_column(session, table, with_base_types(session, table.name, node.columns)[0])
            case "DROP COLUMN":
                for name in node.names:
                    table = _drop_column(session, table, name) if table.find(name) or not node.if_exists else table
            case "DROP CONSTRAINT" | "DROP INDEX":
                table = _without(session, table, node.names, node.if_exists)
            case "ENABLE" | "DISABLE":
                _switch_triggers(session, table, node)
            case _:
                table = _switch_constraints(session, table, node)
        session.store(table._replace(provisional=False))


def _add(session: "Interpreter", table: Definition, node: c.AlterTable) -> Definition:
    keys = {folded(name) for each in node.constraints if each.kind == "PRIMARY KEY" for name in each.columns}
    for column in with_base_types(session, table.name, node.columns):
        column = with_default_name(
            table.name, column._replace(nullable=column.nullable and folded(column.name) not in keys)
        )
        column = under_padding_option(session, column)
        check_columns(table._replace(columns=(*table.columns, column)))
        if not column.computed:
            column = _fill(session, table, column, None, column.name in node.fill or not column.nullable)
        table = table._replace(columns=(*table.columns, column))
    for default in node.defaults:
        column = table.column(default.name)
        if column.default:
            raise SqlError(1781, "Column already has a DEFAULT bound to it.")
        changed = column._replace(default=default.default, default_name=default.default_name)
        table = _replacing(table, column, with_default_name(table.name, changed))
    for constraint in node.constraints:
        table = add_constraint(session, table, constraint, node.validate)
    return table


def _replacing(table: Definition, old: Column, new: Column) -> Definition:
    return table._replace(columns=tuple(new if each is old else each for each in table.columns))


def _fill(session: "Interpreter", table: Definition, column: Column, replaced: Column | None, fill: bool) -> Column:
    backend, outer = session.backend, Scope(Plan(session))
    column, rows = backend.add_column(table, column), sources.stored(outer, table)
    scope, count = outer.over(rows), 0
    if fill:
        assert rows.rows
        if column.identity:
            ordinal = f"ROW_NUMBER() OVER (ORDER BY {', '.join(rows.order)})"
            value = Typed(f"({column.identity[0]} + ({ordinal} - 1) * {column.identity[1]})", types.BIGINT)
        else:
            value = scope.resolve((replaced.name,))[1] if replaced else default_of(scope, table, column)
        sql = column.written(stored_value(scope, table, column, value, "UPDATE"))
        count = backend.update(
            table, [column], outer.plan.render(f"SELECT {rows.rows.id} AS id, {sql} AS c0 FROM {rows.sql}")
        )
    column = backend.settle_column(table, column, replaced)
    if column.identity and not replaced:
        seed, step = column.identity
        backend.reseed(table._replace(columns=(column,)), seed + max(count - 1, 0) * step, used=bool(count))
    return column


def _alter_column(session: "Interpreter", table: Definition, wanted: Column) -> Definition:
    old = table.column(wanted.name)
    if old.computed or old.identity:
        raise SqlError(4928, f"Cannot alter column '{old.name}' because it is computed or an identity.")
    new = old._replace(type=wanted.type, nullable=wanted.nullable, reader="", writer="")
    indexes = [each for each in table.constraints if each.stored and folded(old.name) in map(folded, each.columns)]
    for index in indexes:
        session.backend.drop_index(table, index)
    table = _replacing(table, old, _fill(session, table, new, old, True))
    rebuilt = (indexed(session, table, each) if each in indexes else each for each in table.constraints)
    return table._replace(constraints=tuple(rebuilt))


def _mentions(text: str, column: str) -> bool:
    nodes = n.walk(parse_expression(text)) if text else ()
    return any(isinstance(each, n.Reference) and folded(each.parts[-1]) == folded(column) for each in nodes)


def dependents(table: Definition, column: str) -> list[str]:
    """What names the column in T-SQL text."""
    found = [each.name for each in table.constraints if _mentions(each.condition, column)]
    return found + [each.name for each in table.columns if _mentions(each.computed, column)]


def _drop_column(session: "Interpreter", table: Definition, name: str) -> Definition:
    column = table.column(name)
    users = [each.name for each in table.constraints if folded(name) in map(folded, each.columns)]
    if users := users + dependents(table, name) + [column.default_name] * bool(column.default):
        raise SqlError(5074, f"The object '{users[0]}' is dependent on column '{column.name}'.")
    if not column.computed:
        session.backend.drop_column(table, column)
    return table._replace(columns=tuple(each for each in table.columns if each is not column))


def _without(session: "Interpreter", table: Definition, names: tuple[str, ...], if_exists: bool) -> Definition:
    for name in names:
        constraint = next((each for each in table.constraints if folded(each.name) == folded(name)), None)
        column = next((each for each in table.columns if folded(each.default_name) == folded(name)), None)
        if constraint:
            if constraint.stored:
                session.backend.drop_index(table, constraint)
            table = table._replace(constraints=tuple(each for each in table.constraints if each is not constraint))
        elif column:
            table = _replacing(table, column, column._replace(default="", default_name=""))
        elif not if_exists:
            raise SqlError(3728, f"'{name}' is not a constraint or index of '{table.name.name}'.")
    return table


def _switch_constraints(session: "Interpreter", table: Definition, node: c.AlterTable) -> Definition:
    of_indexes, enable = node.action.endswith("INDEX"), node.action in ("CHECK", "REBUILD INDEX")
    names, switched = {folded(name) for name in node.names}, []
    if missing := names - {folded(each.name) for each in table.constraints}:
        raise SqlError(4917, f"Constraint or index '{min(missing)}' does not exist.")
    for each in table.constraints:
        if each.is_index == of_indexes and (not names or folded(each.name) in names):
            if each.is_unique and node.ignores_duplicates not in (None, each.ignores_duplicates):
                raise Refusal("changing IGNORE_DUP_KEY")
            if enable and each.kind != "INDEX":
                validate_rows(session, table, each, not each.enabled if of_indexes else node.validate)
            if of_indexes and enable != each.enabled:
                if each.stored:
                    session.backend.drop_index(table, each)
                each = indexed(session, table, each) if enable else each._replace(stored="")
            each = each._replace(enabled=enable)
        switched.append(each)
    return table._replace(constraints=tuple(switched))


def _switch_triggers(session: "Interpreter", table: Definition, node: c.AlterTable) -> None:
    triggers = {folded(each.name.name): each for each in session.triggers_of(table)}
    for name in map(folded, node.names or triggers):
        if name not in triggers:
            raise SqlError(4920, f"The trigger '{name}' on table '{table.name.name}' does not exist.")
        session.backend.save(triggers[name]._replace(enabled=node.action == "ENABLE"))
