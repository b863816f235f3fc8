"""Recursive common table expressions."""

from copy import copy

from dtsxpy.tsql import types
from dtsxpy.tsql.catalog import folded
from dtsxpy.tsql.errors import Refusal, SqlError
from dtsxpy.tsql.syntax import nodes as n
from dtsxpy.tsql.translation import queries, sources
from dtsxpy.tsql.translation.context import BoundTable, Common, Field, Relation, Scope, Typed, select_list


def recursive(outer: Scope, common: Common) -> Relation:
    """A common table that names itself. A hidden column counts the levels, for MAXRECURSION."""
    node, key = common.node, folded(common.node.name)
    body = node.query.body
    if not isinstance(body, n.SetOperation) or body.rest[-1][0] != "UNION ALL":
        raise SqlError(252, f"Recursive common table expression '{node.name}' has no top-level UNION ALL operator.")
    step = body.rest[-1][1]
    start = n.SetOperation(body.first, body.rest[:-1]) if len(body.rest) > 1 else body.first
    while isinstance(step, n.Query):
        step = step.body
    if sources.mentions(start, key) or not isinstance(step, n.Select):
        raise Refusal("a common table expression with several recursive members")
    anchor, name = queries.body_of(outer, start), outer.plan.alias()
    if anchor.is_open:
        return anchor
    names = list(node.columns) or [field.name for field in anchor.fields]
    fields = [Field(label, Typed("", field.value.type)) for label, field in zip(names, anchor.fields, strict=False)]
    inner = copy(outer)
    inner.common = outer.common | {key: common._replace(working=Relation(name, fields))}
    level = n.Item(n.Variable(sources.LEVEL))
    following = queries.body_of(inner, step._replace(items=(*step.items, level)))
    if following.is_open:
        return Relation(anchor.sql, fields)
    if len(following.fields) != len(fields) + 1:
        raise SqlError(205, "All queries combined by a set operator must have an equal number of expressions.")
    wanted = [field.value.type for field in fields]
    first = outer.table_of(anchor)
    later = outer.table_of(queries.retyped(inner, following, [*wanted, types.INT], storing=f"'{node.name}'"))
    message = f"The statement terminated. The maximum recursion {node.max_recursion} has been exhausted."
    depth = later.fields.pop().value.sql
    if node.max_recursion:
        failure = outer.dialect.fail(530, message, types.INT)
        depth = f"CASE WHEN {depth} >= {node.max_recursion} THEN {failure} ELSE {depth} END"
    halves = [
        f"SELECT {select_list([*_exactly(outer, table), count])} FROM {table.sql}"
        for table, count in ((first, "0"), (later, f"{depth} + 1"))
    ]
    columns = ", ".join(f"c{place}" for place in range(len(fields)))
    sql = f"WITH RECURSIVE {name} AS ({halves[0]} UNION ALL {halves[1]})"
    sql += f" SELECT {columns} FROM {name} WHERE c{len(fields)} >= 0"
    return Relation(sql, fields)


def _exactly(scope: Scope, table: BoundTable) -> list[str]:
    """PostgreSQL wants both halves of a recursion to agree in type and collation."""
    dialect = scope.dialect
    cast = [(dialect.cast(value.sql, value.type), value.type) for _, value in table.fields]
    return [dialect.uncollated(sql) if type.family == "text" else sql for sql, type in cast]
