"""Reads what the packages of a project share, from a folder or an .ispac."""

from collections.abc import Callable, Iterable
from pathlib import Path

from dtsxpy.errors import LoadError
from dtsxpy.formats.dtsx import read_connection
from dtsxpy.formats.ispac import Archive
from dtsxpy.formats.limits import read_limited
from dtsxpy.formats.protection import WrongPassword, decrypted, needs_password
from dtsxpy.formats.xml import DTS, SSIS, Element, is_encrypted, is_true, line_of, parse_xml
from dtsxpy.model.package import Connection, Project, Variable
from dtsxpy.values.types import DT, DataType

_TYPE_CODES = {
    "3": DT.BOOL,
    "4": DT.UI2,
    "5": DT.I1,
    "6": DT.UI1,
    "7": DT.I2,
    "8": DT.UI2,
    "9": DT.I4,
    "10": DT.UI4,
    "11": DT.I8,
    "12": DT.UI8,
    "13": DT.R4,
    "14": DT.R8,
    "15": DT.DECIMAL,
    "16": DT.DATE,
    "18": DT.WSTR,
}


def is_shared_file(name: str) -> bool:
    return name.lower().endswith(".conmgr") or name.lower() == "project.params"


def load_project(folder: Path, password: str = "") -> Project:
    """The .dtproj is not consulted: it is often absent or out of date, and connections resolve by id."""
    try:
        names = sorted(file.name for file in folder.iterdir())
    except OSError as error:
        return Project(source=str(folder), faults=(f"The folder {folder} cannot be listed: {error.strerror}.",))
    return _project(folder, names, lambda name: read_limited(folder / name), password, is_archive=False)


def read_archived_project(archive: Archive, password: str = "") -> Project:
    return _project(archive.path, archive.names, archive.read, password, is_archive=True)


def _project(
    place: Path, names: Iterable[str], read: Callable[[str], bytes], password: str, is_archive: bool
) -> Project:
    connections: list[Connection] = []
    parameters: list[Variable] = []
    faults = []
    for name in filter(is_shared_file, names):
        source = str(place / name)
        try:
            root = parse_xml(read(name), source)
            try:
                root = decrypted(root, password, source) if password else root
            except WrongPassword as error:  # Its secrets stay locked, and the rest of it is of use.
                faults.append(error.message)
            if needs_password(root):
                raise LoadError(f"{source} is encrypted as a whole. Give its password with /Decrypt.")
            if is_encrypted(root):
                raise LoadError(f"{source} is encrypted as a whole with a Windows user's key.")
            if name.lower() == "project.params":
                parameters += map(_parameter, root.iter(SSIS + "Parameter"))
            elif root.tag == DTS + "ConnectionManager":
                connections.append(read_connection(root, source))
            else:
                raise LoadError(f"{source} is not a connection manager.")
        except LoadError as error:
            faults.append(str(error))
        except OSError as error:
            faults.append(f"{source} cannot be read: {error.strerror}.")
    return Project(
        source=str(place),
        is_archive=is_archive,
        faults=tuple(faults),
        connections=tuple(connections),
        parameters=tuple(parameters),
    )


def _parameter(element: Element) -> Variable:
    stored = {each.get(SSIS + "Name"): each.text or "" for each in element.iter(SSIS + "Property")}
    sensitive = is_true(stored.get("Sensitive"))
    value = element.find(f"{SSIS}Properties/{SSIS}Property[@{SSIS}Name='Value']")
    locked = sensitive and value is not None and is_encrypted(value)
    return Variable(
        name=element.get(SSIS + "Name", ""),
        namespace="$Project",
        id=stored.get("ID", "").strip().upper(),
        type=DataType(_TYPE_CODES.get(stored.get("DataType", ""), DT.WSTR)),
        value="" if locked else stored.get("Value", ""),
        description=stored.get("Description", "").strip(),
        read_only=True,
        required=is_true(stored.get("Required")),
        sensitive=sensitive,
        locked=locked,
        line=line_of(element),
        xml=element,
    )
