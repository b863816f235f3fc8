"""Who reads and who sets each variable, and who uses each connection."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from dtsxpy.audit.texts import CODE, SENSITIVE, Text
from dtsxpy.runtime.managers import ConnectionManager
from dtsxpy.runtime.nodes import Instance, Node
from dtsxpy.runtime.variables import Scope, Variable

_IN_EXPRESSION = re.compile(r'"(?:[^"\\]|\\.)*"|@(?:\[([^\]]+)\]|([^\W\d][\w@$#]*(?:::\w+)?))(\s*=(?!=))?')
_QUALIFIED = re.compile(r"Variables\[(.+?)\]|(\$?\w+::[\w$#@-]+)")
_GUID = re.compile(r"\{[0-9A-Fa-f-]{36}\}")
_LITERAL = re.compile(r'"([^"\r\n]{1,200})"')
_CLOCK = re.compile(r"GET(UTC)?DATE\s*\]?\s*\(", re.IGNORECASE)
_SETTERS = re.compile(
    r"ReadWriteVariables|VariableMapping|(Standard)?(Output|Error)Variable|ExecValueVariable|Target|StateVariable"
    r"|OutputLocation|StringMessageToVariableName"
)
_SETTERS_BY_KIND = {
    ("RowCount", "VariableName"),
    ("RecordsetDestination", "VariableName"),
    *((kind, "Destination") for kind in ("XML", "WmiDataReader", "DataProfiling")),
}
_FIXED_SYSTEM_VARIABLES = ("Package", "Version", "Creat", "Task", "Locale")
CLOCK = "the clock"


def variables_in(expression: str, scope: Scope) -> Iterator[tuple[Variable, bool]]:
    """Each variable of an expression, and whether it is assigned."""
    for bracketed, bare, assigned in _IN_EXPRESSION.findall(expression):
        if (name := bracketed or bare) and (variable := scope.find(name)):
            yield variable, bool(assigned)


class Uses:
    """Object paths, as dicts that keep their order. A mention in a setting that is not in force counts as a use."""

    def __init__(self, instance: Instance, nodes: Mapping[str, Node], texts: Iterable[Text]) -> None:
        self.readers: dict[Variable, dict[str, None]] = defaultdict(dict)
        self.setters: dict[Variable, dict[str, None]] = defaultdict(dict)
        self.users: dict[ConnectionManager, dict[str, None]] = defaultdict(dict)
        self._instance = instance
        # The package's own connection wins a name that it shares with the project's.
        self._connections = {key: each for each in reversed(instance.connections) for key in _keys(each) if key}
        self._names = {
            name
            for scope in (instance.scope, *(node.scope for node in nodes.values()))
            for variable in scope.own.values()
            if not variable.name.startswith("System::")
            for name in (variable.name, variable.definition.name, variable.definition.id)
            if name
        }
        of_project = defaultdict(list)
        for text in texts:
            if text.owner and (manager := self._connections.get(text.owner)) and manager.definition.source:
                of_project[manager].append(text)
            else:
                self._note(text, nodes[text.scope].scope)
        for manager in [each for each in self.users if each.definition.source]:
            for text in of_project[manager]:
                self._note(text, instance.root.scope)

    def _note(self, text: Text, scope: Scope) -> None:
        if text.is_expression:
            for variable, is_assigned in variables_in(text.text, scope):
                (self.setters if is_assigned else self.readers)[variable][text.where] = None
            return
        if text.name == "Description":
            return
        mentions = [each for each in _mentions(text) if each in self._names or each in self._connections]
        sets = bool(mentions) and (_SETTERS.fullmatch(text.name) or (text.kind, text.name) in _SETTERS_BY_KIND)
        for mention in mentions:
            if (manager := self._connections.get(mention)) and not text.owner:
                self.users[manager][text.where] = None
            if mention in self._names and (found := scope.find(mention) or self._anywhere(mention, text)):
                (self.setters if sets else self.readers)[found][text.where] = None
                if text.name == "ReadWriteVariables":
                    self.readers[found][text.where] = None

    def _anywhere(self, name: str, text: Text) -> Variable | None:
        """A configuration can set a variable of any container."""
        nodes = self._instance.root.walk() if text.kind == "Configuration" else ()
        return next((found for node in nodes if (found := node.scope.find_own(name))), None)

    def changing(self, expression: str, scope: Scope) -> list[str]:
        """What an expression depends on that only the run knows."""
        found = [CLOCK] if _CLOCK.search(expression) else []
        return list(dict.fromkeys(found + self.changing_among(each for each, _ in variables_in(expression, scope))))

    def changing_among(self, variables: Iterable[Variable]) -> list[str]:
        found: dict[str, None] = {}
        pending, seen = list(variables), set()
        while pending:
            variable = pending.pop(0)
            if variable in seen:
                continue
            seen.add(variable)
            if variable.evaluate_as_expression and variable.expression.strip():
                pending += (each for each, _ in variables_in(variable.expression, variable.scope))
                found |= {CLOCK: None} if _CLOCK.search(variable.expression) else {}
            elif variable.name.startswith("System::"):
                found |= {} if variable.definition.name.startswith(_FIXED_SYSTEM_VARIABLES) else {variable.name: None}
            elif any(".Configurations[" not in where for where in self.setters.get(variable, ())):
                found[variable.name] = None
        return list(found)


def _keys(manager: ConnectionManager) -> tuple[str, str]:
    return manager.name, manager.definition.id


def _mentions(text: Text) -> Iterator[str]:
    """The words of a setting that could be the name or id of a variable or a connection."""
    value = text.text
    if text.name in (CODE, "ScriptText") or text.kind == "Configuration":
        yield from _LITERAL.findall(value)
    elif text.name.endswith("Variables"):
        yield from map(str.strip, value.split(","))
    elif len(value) < 300 and text.kind not in ("Variable", SENSITIVE):
        yield value.strip()
    if "::" in value or "Variables[" in value:
        yield from (first or second for first, second in _QUALIFIED.findall(value))
    if "{" in value:
        yield from map(str.upper, _GUID.findall(value))
