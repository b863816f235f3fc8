"""Finds what a path such as `\\Package\\Load.Variables[User::N].Value` points to, and sets it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from dtsxpy.errors import PackageError, Unsupported
from dtsxpy.masking import MASK, is_secret_name
from dtsxpy.model.pipeline import Column, Component, Pipeline, Port
from dtsxpy.runtime.building import COMMON_PROPERTIES, CONTAINER_PROPERTIES
from dtsxpy.runtime.managers import ConnectionManager
from dtsxpy.runtime.nodes import Instance, Node
from dtsxpy.runtime.properties import Properties
from dtsxpy.runtime.variables import Variable
from dtsxpy.values.casts import convert
from dtsxpy.values.types import BOOL, WSTR

_ENDING = re.compile(r"\.(?:Properties\[(.*)\]|(\w+))\Z", re.IGNORECASE | re.DOTALL)
_MEMBER = re.compile(r"\.(?!Properties\[)(\w+)\[(.*?)\](?=[.\\]|\Z)", re.IGNORECASE)
_ENUMERATOR = ".foreachenumerator"
_FLAGS_OF_VARIABLES = {"readonly": "read_only", "raisechangedevent": "raises_changed_event"}
# The configuration wizard exports these with their stored values, and they change nothing in a run.
_INERT_ON_VARIABLES = ("description", "name", "namespace", "includeindebugdump")
_INERT_ON_CONNECTIONS = ("protectionlevel", "datasourceid", "qualifier")
_INERT_ON_EXECUTABLES = ("checksignatureonload", "offlinemode", "interactivemode", "updateobjects", "suspendrequired")


class Target(NamedTuple):
    """`path` is the same however the target was spelled. `is_known` is False for a property that nothing reads."""

    path: str
    write: Callable[[str], None]
    is_known: bool = True
    variable: Variable | None = None
    connection: ConnectionManager | None = None

    def set(self, instance: Instance, text: str, origin: str) -> None:
        is_secret = self.variable.is_secret if self.variable else is_secret_name(self.path.rpartition(".")[2])
        if is_secret:
            instance.run.secrets.add(text)
        try:
            self.write(text)
        except PackageError:
            if is_secret:
                raise PackageError(f"The value for {self.path} is not of its type.") from None
            raise
        instance.origins.setdefault(self.path, []).append((origin, MASK if is_secret else text))


def find_target(instance: Instance, path: str) -> Target:
    root = re.match(r"\\?Package(?=[.\\])", path := path.strip(), re.IGNORECASE)
    if target := root and _below(instance.root, path[root.end() :]):
        return target
    raise PackageError(f"The package has nothing at the path {path}.", code=0xC001F02F)


def variable_target(owner: Node, variable: Variable) -> Target:
    return Target(f"{owner.definition.path}.Variables[{variable.name}].Value", variable.configure, variable=variable)


def connection_path(manager: ConnectionManager) -> str:
    return f"\\Package.Connections[{manager.name}]"


def _below(node: Node, rest: str) -> Target | None:
    if rest.startswith("\\"):
        # A name may hold dots, so try the children, the longest name first.
        for child in sorted(node.children, key=lambda each: -len(each.name)):
            if rest[1:].lower().startswith((f"{child.name.lower()}.", f"{child.name.lower()}\\")):
                return _below(child, rest[1 + len(child.name) :])
        return None
    path, registries = node.definition.path, node.instance.run.registries
    if rest.lower().startswith(_ENUMERATOR + ".") and (properties := node.enumerator_properties):
        source = registries.enumerators.find(properties.owner.kind)
        known = source.properties if source else frozenset()
        return _property(properties, f"{path}.ForEachEnumerator", rest[len(_ENUMERATOR) :], known)
    if member := _MEMBER.match(rest):
        return _member(node, member[1], member[2], rest[member.end() :])
    if (name := _property_name(rest)).startswith("["):
        spelled = _name_in_data_flow(node.definition.pipeline, name)
        return Target(f"{path}.{spelled}", partial(node.properties.set, spelled)) if spelled else None
    task = registries.tasks.find(node.definition.kind) if node.definition.is_task else None
    own = task.properties if task else CONTAINER_PROPERTIES.get(node.definition.kind, frozenset())
    return _property(node.properties, path, rest, COMMON_PROPERTIES | own, _INERT_ON_EXECUTABLES)


def _name_in_data_flow(pipeline: Pipeline | None, name: str) -> str:
    """`[Component].[Property]` as the data flow spells it, perhaps with a port and a column. Empty if it has none."""
    *steps, given = name[1:-1].split("].[")
    members: Sequence[Component | Port | Column] = pipeline.components if pipeline else ()
    owners = []
    for step in steps:
        alike = (each for each in members if each.name.lower() == step.lower())
        if (owner := min(alike, key=lambda each: each.name != step, default=None)) is None:
            return ""
        owners.append(owner)
        members = (*owner.inputs, *owner.outputs) if isinstance(owner, Component) else getattr(owner, "columns", ())
    if not owners:
        return ""
    stored = next((each for each in owners[-1].properties if each.lower() == given.lower()), given)
    return ".".join(f"[{each}]" for each in (*(owner.name for owner in owners), stored))


def _member(node: Node, collection: str, name: str, rest: str) -> Target | None:
    instance = node.instance
    match collection.lower():
        case "variables" | "parameters":
            variable = node.scope.find_own(name) or (None if node.parent else instance.scope.find_own(name))
            return _of_variable(node, variable, rest or ".Value") if variable else None
        case "eventhandlers":
            handler = next((each for each in node.handlers.values() if each.name.lower() == name.lower()), None)
            return _below(handler, rest) if handler else None
        case "connections":
            if (manager := find_connection(instance, name)) is None:
                return None
            if (part := _MEMBER.match(rest)) is not None:
                raise Unsupported(f"Setting the {part[1]} of the connection '{name}' by a path is not supported.")
            path, known = connection_path(manager), manager.known_properties
            target = _property(manager.properties, path, rest, known, _INERT_ON_CONNECTIONS)
            return target and target._replace(connection=manager)
        case "logproviders":
            provider = next(
                (each for each in instance.logs.providers if name in (each.owner.name, each.owner.id)), None
            )
            return _property(provider, f"\\Package.LogProviders[{name}]", rest, ("ConfigString",)) if provider else None
        case "configurations":
            return _of_configuration(instance, name, rest)
        case "precedenceconstraints":
            raise Unsupported(f"Setting the precedence constraint '{name}' by a path is not supported.")
    return None


def find_connection(instance: Instance, name: str) -> ConnectionManager | None:
    """By name or id. Letter case counts only where two names differ in nothing else."""
    alike = (each for each in instance.connections if each.name.lower() == name.lower())
    return instance.find_connection(name) or instance.find_connection(f"{{{name}}}") or next(alike, None)


def _property_name(rest: str) -> str:
    ending = _ENDING.match(rest)
    return (ending[1] or ending[2] or "") if ending else ""


def _property(
    properties: Properties, owner: str, rest: str, known: Collection[str], inert: Collection[str] = ()
) -> Target | None:
    if not (given := _property_name(rest)):
        return None
    if given.lower() in inert:
        return Target(f"{owner}.{given}", lambda text: None)
    found = next((each for each in (*known, *properties.names()) if each.lower() == given.lower()), None)
    name = found or given
    return Target(f"{owner}.{name}", lambda text: properties.set(name, text), bool(found))


def _of_variable(owner: Node, variable: Variable, rest: str) -> Target | None:
    name = _property_name(rest).lower()

    def write(text: str) -> None:
        if name == "expression":
            variable.expression = text
        elif name == "evaluateasexpression":
            variable.evaluate_as_expression = convert(text, WSTR, BOOL)
        elif name in _FLAGS_OF_VARIABLES:
            variable.definition = replace(variable.definition, **{_FLAGS_OF_VARIABLES[name]: convert(text, WSTR, BOOL)})

    if name == "value":
        return variable_target(owner, variable)
    if name in ("expression", "evaluateasexpression", *_FLAGS_OF_VARIABLES, *_INERT_ON_VARIABLES):
        return Target(f"{owner.definition.path}.Variables[{variable.name}].{_property_name(rest)}", write)
    return None


def _of_configuration(instance: Instance, name: str, rest: str) -> Target | None:
    def write(text: str) -> None:
        stored = instance.package.configurations
        changed = tuple(replace(each, source=text) if each.name == name else each for each in stored)
        instance.package = replace(instance.package, configurations=changed)

    exists = any(each.name == name for each in instance.package.configurations)
    if exists and _property_name(rest).lower() == "configurationstring":
        return Target(f"\\Package.Configurations[{name}].ConfigurationString", write)
    return None
