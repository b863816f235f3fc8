"""The referee is `dtsxpy diff`. The shape of format 8 is that of packages saved by the designer."""

from pathlib import Path

import pytest

from dtsxpy.audit.diff.comparison import differences
from dtsxpy.formats.dtsx import load_package, read_package
from dtsxpy.formats.writing.writer import current_xml, serialise
from tests.formats.test_dtsx import OLD

SAMPLES = sorted((Path(__file__).parents[2] / "samples").rglob("*.dtsx"))


def write_package(package):
    return serialise(current_xml(package))


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_load_write_and_load_gives_the_same_model_and_then_the_same_bytes(path):
    package = load_package(path)
    written = write_package(package)
    again = read_package(written, "again.dtsx")
    assert again == package
    assert write_package(again) == written


def test_an_old_package_gets_names_and_paths_and_keeps_what_is_unknown():
    old = read_package(OLD.replace("ENCODING", "utf-8").encode(), "old.dtsx")
    written = write_package(old)
    new = read_package(written, "new.dtsx")
    assert (new.format_version, differences(old, new)) == (8, [])
    for text in (
        'componentClassID="Microsoft.RowCount"',
        'componentClassID="Vendor.Lookup"',
        r'lineageId="Package\Flow\Odd.Outputs[Out].Columns[Price]"',
        r'DTS:From="Package\First"',
        'DTS:Disabled="True"',
    ):
        assert text in written.decode()
