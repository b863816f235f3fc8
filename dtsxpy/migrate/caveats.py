"""What an upgrade to format 8 means for each part of an SSIS package."""

from collections.abc import Iterator

from dtsxpy.formats import kinds
from dtsxpy.formats.notes import Note, Outcome
from dtsxpy.formats.scripts import script_of
from dtsxpy.model.package import CONTAINER_KINDS, Executable, Package
from dtsxpy.model.pipeline import Component

_ERROR_COLUMN = 2
_FOREIGN = "dtsxpy does not know its class. Its settings are carried over unchanged: install a current version of it."
_SCRIPT_OF_2005 = (
    "The script is carried over as a Visual Studio for Applications project, which SSIS dropped in 2008."
    " For SSIS, paste its code into a new script."
)
_LATER_SCRIPT = "The script and its assembly are carried over unchanged. For SSIS, build it again in the designer."
_LOOKUP_OF_2005 = (
    "It keeps the shape and version number of 2005: it has no No Match output, and a row without a match is an error."
)
_NUMBERED_COLUMNS = (
    "ErrorColumn holds other numbers than before, because format 8 stores no numeric lineage ids."
    " Check whatever stores or compares them."
)
_SHORT_ROWS = (
    "A row with too few columns now ends at its line end, as from 2012 on. Before, SSIS read on into the next line."
)
_CONFIGURED = (
    "Its configurations are not changed. A connection string in one may name an old provider, and replaces the new one."
)


def notes_on(package: Package) -> Iterator[Note]:
    version = package.format_version
    if package.configurations and version < 6:
        yield Note(Outcome.TO_DO, package.root.path, package.configurations[0].line, _CONFIGURED)
    for executable in package.root.walk():
        components = executable.pipeline.components if executable.pipeline else ()
        found = [
            Note(outcome, f"{executable.path}\\{each.name}", each.line, text)
            for each in components
            for outcome, text in _on_component(each, executable, package)
        ]
        found += (
            Note(outcome, executable.path, executable.line, text) for outcome, text in _on_task(executable, version)
        )
        yield from found
        if not found and executable.is_task and executable.kind not in ("ActiveXScript", "ExecuteDTS2000Package"):
            yield Note(Outcome.EXACT, executable.path, executable.line, f"{executable.kind} task.")


def _on_script(owner: Executable | Component, version: int) -> Iterator[tuple[Outcome, str]]:
    if owner.kind != "ActiveXScript" and version < 8 and (script := script_of(owner)) and script.code:
        yield Outcome.TO_DO, _SCRIPT_OF_2005 if version == 2 else _LATER_SCRIPT


def _on_task(task: Executable, version: int) -> Iterator[tuple[Outcome, str]]:
    yield from _on_script(task, version)
    if version < 8 and task.kind not in kinds.TASKS and task.kind not in CONTAINER_KINDS:
        yield Outcome.TO_DO, _FOREIGN


def _on_component(component: Component, task: Executable, package: Package) -> Iterator[tuple[Outcome, str]]:
    version = package.format_version
    yield from _on_script(component, version)
    if version < 8 and component.kind not in kinds.COMPONENTS:
        yield Outcome.TO_DO, _FOREIGN
    if version == 2 and component.kind == "Lookup":
        yield Outcome.DIFFERENT, _LOOKUP_OF_2005
    if version < 6 and component.kind == "FlatFileSource":
        files = (each for each in package.connections if each.id in component.connections.values())
        if any(each.properties.get("Format") == "Delimited" for each in files):
            yield Outcome.DIFFERENT, _SHORT_ROWS
    assert task.pipeline
    numbered = {each.lineage_id for port in component.outputs for each in port.columns if each.special == _ERROR_COLUMN}
    inputs = (port for each in task.pipeline.components for port in each.inputs)
    if version < 6 and any(column.lineage_id in numbered for port in inputs for column in port.columns):
        yield Outcome.DIFFERENT, _NUMBERED_COLUMNS
