"""Functions that choose among their arguments."""

from functools import partial

from dtsxpy.tsql import types
from dtsxpy.tsql.errors import SqlError
from dtsxpy.tsql.functions.table import MANY, define
from dtsxpy.tsql.translation.casts import convert, unified
from dtsxpy.tsql.translation.comparing import compare, order_key
from dtsxpy.tsql.translation.context import Scope, Typed
from dtsxpy.tsql.translation.expressions import case


def first_known(scope: Scope, values: list[Typed]) -> Typed:
    type = values[0].type
    if all(each.evaluate for each in values):
        return scope.plan.computed(lambda: next((v for each in values if (v := each.value) is not None), None), type)
    return Typed(f"COALESCE({', '.join(each.sql for each in values)})", type)


@define("ISNULL", 2)
def _isnull(scope: Scope, value: Typed, otherwise: Typed) -> Typed:
    if value.type == types.NULL:
        return value if scope.environment.is_open and not value.constant else otherwise
    found = first_known(scope, [value, convert(scope, otherwise, value.type)])
    return found._replace(nullable=value.nullable and otherwise.nullable)


@define("COALESCE", 2, MANY)
def _coalesce(scope: Scope, *values: Typed) -> Typed:
    return first_known(scope, unified(scope, values))


@define("NULLIF", 2)
def _nullif(scope: Scope, value: Typed, other: Typed) -> Typed:
    return case(scope, [compare(scope, "=", value, other)], [scope.plan.literal(None, types.NULL), value])


@define("IIF", 3)
def _iif(scope: Scope, test: Typed, chosen: Typed, otherwise: Typed) -> Typed:
    if test.type != types.CONDITION:
        raise SqlError(4145, "An expression of non-boolean type specified in a context where a condition is expected.")
    return case(scope, [test], [chosen, otherwise])


@define("CHOOSE", 2, MANY)
def _choose(scope: Scope, place: Typed, *choices: Typed) -> Typed:
    place, literal = convert(scope, place, types.INT), scope.plan.literal
    tests = [compare(scope, "=", place, literal(number + 1, types.INT)) for number in range(len(choices))]
    return case(scope, tests, [*choices, literal(None, types.NULL)])


def _extreme(name: str, scope: Scope, *arguments: Typed) -> Typed:
    values, dialect = unified(scope, arguments), scope.dialect
    type = values[0].type
    keys = [order_key(dialect, each) for each in values]
    extreme = f"{name}({', '.join(keys)})"
    if keys[0] == values[0].sql:
        return Typed(extreme, type)
    branches = " ".join(f"WHEN {key} THEN {each.sql}" for key, each in zip(keys, values, strict=True))
    return Typed(f"CASE {extreme} {branches} END", type)


for _name in ("GREATEST", "LEAST"):
    define(_name, 1, MANY)(partial(_extreme, _name))
