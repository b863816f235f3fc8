"""An Execute Package task loads its child from `msdb`.

SQL Server 2025 deprecates the service that manages this store, and the child is not among the files that were
inspected.
"""

from collections.abc import Iterator

from dtsxpy.audit.rule import Hit, at
from dtsxpy.audit.subject import Subject
from dtsxpy.formats.xml import is_true

SEVERITY = "note"
FIX = "Export the child to a file, or move both to a project."


def check(subject: Subject) -> Iterator[Hit]:
    for node, child in subject.children():
        manager = subject.instance.find_connection(node.definition.properties.get("Connection", ""))
        if (
            manager
            and manager.definition.kind != "FILE"
            and not is_true(node.definition.properties.get("UseProjectReference"))
        ):
            yield at(node, f"It loads {child.text or 'its child'} through the connection {manager.name}.")
