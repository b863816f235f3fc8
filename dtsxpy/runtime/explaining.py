"""Says what value each setting of a configured package has, and where it came from."""

from collections.abc import Iterator

from dtsxpy.errors import DtsError
from dtsxpy.masking import MASK, is_secret_name
from dtsxpy.runtime.managers import ConnectionManager
from dtsxpy.runtime.nodes import Instance
from dtsxpy.runtime.properties import Properties
from dtsxpy.runtime.property_paths import connection_path, variable_target
from dtsxpy.runtime.user_settings import variables_of
from dtsxpy.runtime.variables import Variable
from dtsxpy.values.formatting import to_text
from dtsxpy.values.locales import EN_US

_UNKNOWN = "(not known yet)"


def explain_settings(instance: Instance) -> Iterator[str]:
    remaining = dict(instance.origins)
    for owner, variable in variables_of(instance):
        path = variable_target(owner, variable).path
        origins = [origin for origin, _ in remaining.pop(path, ())]
        if variable.evaluate_as_expression and variable.expression.strip():
            origins.append("its expression")
        stored = "the project" if variable.name.startswith("$Project") else "the package"
        yield _line(path, _value_of(variable), origins or [stored])
    for manager in instance.connections:
        path = f"{connection_path(manager)}.ConnectionString"
        origins = [origin for origin, _ in remaining.pop(path, ())]
        if "ConnectionString" not in manager.forced:
            origins += ["its expression"] if "ConnectionString" in manager.properties.expressions else []
            origins += [manager.replaced_by] if manager.replacement is not None else []
        yield _line(path, _string_of(manager), origins or [manager.definition.source or "the package"])
    computed = _computed_properties(instance)
    for path in remaining | computed:
        origins = [origin for origin, _ in remaining.get(path, ())]
        if path in computed:
            yield _line(path, _evaluated(*computed[path]), [*origins, "its expression"])
        else:
            yield _line(path, remaining[path][-1][1], origins)


def _computed_properties(instance: Instance) -> dict[str, tuple[Properties, str]]:
    """Parts of a connection that an expression sets, and other properties where one undoes a setting."""
    found = {
        f"{connection_path(manager)}.{name}": (manager.properties, name)
        for manager in instance.connections
        for name in manager.properties.expressions
        if name != "ConnectionString" and name not in manager.forced and manager.replacement is None
    }
    for node in instance.root.walk():
        paths = {f"{node.definition.path}.{name}": (node.properties, name) for name in node.properties.expressions}
        found |= {path: owner for path, owner in paths.items() if path in instance.origins}
    return found


def _evaluated(properties: Properties, name: str) -> str:
    try:
        return MASK if is_secret_name(name) else properties.evaluate(name)
    except DtsError:
        return _UNKNOWN


def _line(path: str, value: str, origins: list[str]) -> str:
    winner, *losers = dict.fromkeys(reversed(origins))
    return f"{path} = {value}\n   From: {winner}" + (f", which overrides {' and '.join(losers)}" if losers else "")


def _value_of(variable: Variable) -> str:
    if variable.is_secret:
        return "(encrypted)" if variable.locked else MASK
    try:
        is_plain = not variable.is_untyped and variable.value is not None
        return to_text(variable.value, variable.type, EN_US) if is_plain else "(an object)"
    except DtsError:
        return _UNKNOWN


def _string_of(manager: ConnectionManager) -> str:
    try:
        return manager.resolve().connection_string
    except DtsError:
        return _UNKNOWN
