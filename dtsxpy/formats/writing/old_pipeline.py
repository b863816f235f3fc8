"""Reshapes a data flow of formats 2 and 3: numeric ids become paths."""

import re

from dtsxpy.errors import Unsupported
from dtsxpy.formats.kinds import kind_of
from dtsxpy.formats.pipeline import NUMERIC_IDS
from dtsxpy.formats.writing.flow_building import set_properties
from dtsxpy.formats.writing.order import replace_attributes, stored_attributes
from dtsxpy.formats.xml import Element, line_of

_MEMBERS = {
    "connections/connection": "Connections",
    "inputs/input": "Inputs",
    "outputs/output": "Outputs",
    "inputColumns/inputColumn": "Columns",
    "outputColumns/outputColumn": "Columns",
    "externalMetadataColumns/externalMetadataColumn": "ExternalColumns",
}
_LINKS = ("lineageId", "externalMetadataColumnId", "mappedColumnId", "synchronousInputId", "startId", "endId")
_CACHED = {
    "dataType": "cachedDataType",
    "length": "cachedLength",
    "precision": "cachedPrecision",
    "scale": "cachedScale",
    "codePage": "cachedCodepage",
    "sortKeyPosition": "cachedSortKeyPosition",
    "comparisonFlags": "cachedComparisonFlags",
    "name": "cachedName",
}
_DEFAULTS = {
    **dict.fromkeys((*_LINKS, "length", "precision", "scale", "codePage", "sortKeyPosition", "comparisonFlags"), "0"),
    **dict.fromkeys(("specialFlags", "exclusionGroup", "pipelineVersion", "version"), "0"),
    **dict.fromkeys(("description", "name", "errorOrTruncationOperation", "typeConverter", "UITypeEditor"), ""),
    **dict.fromkeys(("usesDispositions", "hasSideEffects", "dangling", "deleteOutputOnPathDetached"), "false"),
    **dict.fromkeys(("isErrorOut", "isSorted", "isArray", "containsID"), "false"),
    **dict.fromkeys(("errorRowDisposition", "truncationRowDisposition"), "NotUsed"),
    "usageType": "readOnly",
    "state": "default",
    "expressionType": "None",
    "isUsed": "False",
    "localeId": "-1",
    "validateExternalMetadata": "True",
}
# In an expression, a # inside a string or a bracketed name is not an id.
_ID_IN_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"|\[[^\]]*\]|(?<![\w@$#])#([0-9]+)', re.DOTALL)


def name_ids(pipeline: Element, task: str, managers: dict[str, str]) -> None:
    produced = {each.get("lineageId"): each for each in pipeline.iter("outputColumn")}
    for column in pipeline.iter("inputColumn"):
        source = produced.get(column.get("lineageId"))
        for name, cached in _CACHED.items():
            if source is not None and source.get(name, "0") != "0":
                column.set(cached, source.get(name, ""))
    refs: dict[str, str] = {}
    taken: set[str] = set()

    def assign(element: Element, before: str, after: str = "") -> None:
        name = element.get("cachedName") or element.get("name", "")
        ref, repeats = f"{before}{name}{after}", 0
        while ref in taken:  # The designer tells equal names apart in this way.
            repeats += 1
            ref = f"{before}{name}{repeats}{after}"
        if refs.setdefault(element.get("id", ""), ref) != ref:
            raise Unsupported(f"Two objects of the data flow {task} share an id.").at(line=line_of(element))
        taken.add(ref)
        element.set("refId", ref)
        for path, collection in _MEMBERS.items():
            for member in element.iterfind(path):
                assign(member, f"{ref}.{collection}[", "]")

    for component in pipeline.iterfind("components/component"):
        assign(component, f"{task}\\")
        _keep_ids_of_script(component)
    for path in pipeline.iterfind("paths/path"):
        assign(path, f"{task}.Paths[", "]")
    refs |= {str(lineage_id): column.get("refId", "") for lineage_id, column in produced.items()}
    for name in ("id", "name", "description"):
        pipeline.attrib.pop(name, "")
    pipeline.set("version", "1")
    for element in pipeline.iterdescendants("*"):
        _relink(element, refs, managers)


def _keep_ids_of_script(component: Element) -> None:
    class_name = component.findtext("properties/property[@name='UserComponentTypeName']", "")
    if kind_of("component", class_name) == "ScriptComponent":
        prefix = component.get("refId", "") + "."
        members = (each for path in _MEMBERS for each in component.iterfind(path))
        lines = (f"{each.get('id')}={each.get('refId', '').removeprefix(prefix)}" for each in members)
        set_properties(component, {NUMERIC_IDS: "\n".join(lines)})


def _relink(element: Element, refs: dict[str, str], managers: dict[str, str]) -> None:
    attributes = {name: text for name, text in stored_attributes(element).items() if _DEFAULTS.get(name) != text}
    if element.tag == "property" or "refId" in attributes:
        attributes.pop("id", None)
    for name in attributes.keys() & _LINKS:
        attributes[name] = refs.get(attributes[name], attributes[name])
    if manager := managers.get(attributes.get("connectionManagerID", "").upper()):
        attributes |= {"connectionManagerID": manager, "connectionManagerRefId": manager}
    replace_attributes(element, attributes)
    name = attributes.get("name", "")
    holds_ids = attributes.get("containsID") == "true" and name not in ("FriendlyExpression", "MapFlags")
    if name.endswith("LineageIDs") and element.text and not holds_ids:
        element.text = re.sub(r"#?([0-9]+)", lambda id: f"#{{{refs[id[1]]}}}" if id[1] in refs else id[0], element.text)
        element.set("containsID", "true")
    for each in element.iter("*") if holds_ids else ():
        if each.text and each.text.strip() in refs and name != "Expression":
            each.text = f"#{{{refs[each.text.strip()]}}}"
        elif each.text:
            each.text = _ID_IN_TEXT.sub(
                lambda match: f"#{{{refs[match[1]]}}}" if match[1] in refs else match[0], each.text
            )
