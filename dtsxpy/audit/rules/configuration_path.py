"""A configuration file is named by a drive letter or a UNC path.

If the file is missing, the package only warns, and runs with the values that it was saved with.
"""

from collections.abc import Iterator

from dtsxpy.audit.needs import XML_FILE, is_absolute
from dtsxpy.audit.rule import Hit
from dtsxpy.audit.subject import Subject

SEVERITY = "warning"
FIX = "Map the folder with --map-path or an --env file."
COVERS = "Microsoft 4001"


def check(subject: Subject) -> Iterator[Hit]:
    for each in subject.configurations:
        if each.type == XML_FILE and is_absolute(each.source):
            yield Hit(f"\\Package.Configurations[{each.name}]", each.line, f"It reads {each.source}.")
