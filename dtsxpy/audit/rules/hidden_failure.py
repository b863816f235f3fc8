"""A task or container reports success when it fails.

That is done by ForceExecutionResult, by a MaximumErrorCount of 0, or by an Execute Process task that ignores the exit
code. A scheduler then sees a good run.
"""

from collections.abc import Iterator

from dtsxpy.audit.rule import Hit, at
from dtsxpy.audit.subject import Subject
from dtsxpy.formats.xml import is_true

SEVERITY = "warning"
FIX = "Let it fail, and handle the failure with a constraint or an event handler."


def check(subject: Subject) -> Iterator[Hit]:
    for node in subject.enabled:
        stored = node.definition.properties
        if stored.get("ForceExecutionResult") == "0":
            yield at(node, "Its result is forced to Success.")
        elif stored.get("MaximumErrorCount") == "0":
            yield at(node, "No number of errors makes it fail.")
        elif not is_true(stored.get("FailTaskIfReturnCodeIsNotSuccessValue", "True")):
            yield at(node, "The exit code of its program is ignored.")
