"""Writes out the source code of scripts."""

from pathlib import Path, PurePath

from dtsxpy.audit.records import Inspection
from dtsxpy.reports.naming import DistinctNames, file_name
from dtsxpy.reports.wording import short_place


class ScriptFiles:
    """A folder for each package, and in it one for each script. Namesakes are numbered."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._places: dict[tuple[Path, str], Path] = {}
        self._names = DistinctNames()

    def _place(self, parent: Path, key: str, name: str) -> Path:
        if (parent, key) not in self._places:
            self._places[parent, key] = Path(self._names.take(str(parent / file_name(name))))
        return self._places[parent, key]

    def write(self, inspection: Inspection) -> None:
        for script in inspection.scripts:
            package = self._place(self._folder, inspection.path, PurePath(inspection.path).stem)
            folder = self._place(package, script.where, short_place(script.where).replace("\\", "-"))
            folder.mkdir(parents=True, exist_ok=True)
            self._place(folder, script.file, script.file).write_text(script.code, "utf-8")
