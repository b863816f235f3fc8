"""Transform Data, Bulk Insert and connections. Expected values follow SQL Server 2000 Books Online."""

import pytest

from dtsxpy.audit.inspection import inspect
from dtsxpy.formats.notes import Outcome
from dtsxpy.migrate.package import migrate_package
from tests.support.dts_export import transformation

TEXT = "str(255)"


def loading(export, sources, destinations, properties=None, **stored):
    file, db = export.text_file("In", r"C:\Data\in.txt", properties), export.server()
    export.pump(
        "Load",
        file,
        db,
        [transformation(sources, destinations)],
        {"DestinationObjectName": "[Test].[dbo].[T]"} | stored,
    )
    return export


def test_empty_fields_are_null_and_unmapped_columns_are_left_out(run_both, export, tmp_path):
    (tmp_path / "in.txt").write_bytes(b'1,x,"a,b",more,"two\r\nlines"\r\n2,x,,more,last')
    finished = run_both(loading(export, {"Col001": TEXT, "Col003": (3, TEXT)}, {"Id": "i4", "Name": "wstr(9)"}))
    assert (run_both.sql("SELECT * FROM T"), finished.warnings) == ([(1, "a,b"), (2, None)], "")


def test_a_header_in_another_order_is_refused(run, export, tmp_path):
    (tmp_path / "in.txt").write_text("B,A\n1,2\n")
    loading(export, {"A": TEXT, "B": TEXT}, {"A": "i4", "B": "i4"}, {"First Row Column Name": True})
    assert "another order" in run(export, fails=True).errors


@pytest.mark.parametrize("flags", [63, 59])
def test_text_is_cut_only_where_the_flags_allow_it(run, export, tmp_path, flags):
    (tmp_path / "in.txt").write_text("abcdef\n")
    file, db = export.text_file("In", r"C:\Data\in.txt"), export.server()
    copy = transformation({"Col001": TEXT}, {"A": "str(3)"}, TransformFlags=flags)
    export.pump("Load", file, db, [copy], {"DestinationObjectName": "T"})
    run(export, fails=flags != 63)
    assert run.sql("SELECT * FROM T") == [("abc",)] * (flags == 63)


def test_fixed_fields(run_both, export, tmp_path):
    (tmp_path / "in.txt").write_bytes(b"title\r\n 1ab  z\r\n22    z\r\n")
    layout = {"File Format": 2, "Column Lengths": "2,4,1", "Number of Column": 3, "Skip Rows": 1}
    run_both(loading(export, {"Col001": "str(2)", "Col002": "str(4)"}, {"Id": "i4", "Name": "str(4)"}, layout))
    assert run_both.sql("SELECT Id, Name + '.' FROM T") == [(1, "ab."), (22, None)]


@pytest.mark.parametrize(("limit", "fast"), [(0, True), (1, True), (2, True), (2, False)])
def test_maximum_error_count(run, export, tmp_path, limit, fast):
    (tmp_path / "in.txt").write_text("1\nx\n3\ny\n")
    run(loading(export, {"Col001": TEXT}, {"Id": "i4"}, MaximumErrorCount=limit, UseFastLoad=fast), fails=limit < 2)
    assert run.sql("SELECT * FROM T") == ([(1,), (3,)] if limit else [])


def test_a_query_with_a_parameter_is_written_to_a_file(run_both, export, tmp_path):
    export.variable("least", 2)
    layout = {"Mode": 3, "First Row Column Name": True, "Column Names": "Id,Gap,Name", "Number of Column": 3}
    layout["Text Qualifier Col Mask: 0=no, 1=yes, e.g. 0101"] = "001"
    db, file = export.server(), export.text_file("Out", r"C:\Data\out.txt", layout)
    query = "SELECT * FROM (VALUES (1, 'a'), (2, 'b\"c')) t(Id, Name) WHERE Id >= ?"
    copies = [
        transformation({"Id": "i4"}, {"Id": "str(12)"}),
        transformation({"Name": "str(5)"}, {"Name": (3, "str(5)")}, kind="UpperString"),
    ]
    export.pump("Save", db, file, copies, {"SourceSQLStatement": query, "InputGlobalVariableNames": '"least"'})
    run_both(export)
    assert (tmp_path / "out.txt").read_bytes() == b'Id,Gap,"Name"\r\n2,,"B""C"\r\n'


def test_every_fixed_field_is_written_padded(run, export, tmp_path):
    db = export.server()
    file = export.text_file("Out", r"C:\Data\out.txt", {"File Format": 2, "Column Lengths": "3,4"})
    copy = transformation({"ErrorCode": "i4", "a.{b}": "str(9)"}, {"a": "str(3)", "b": "str(4)"})
    export.pump("Save {it}", db, file, [copy], {"SourceSQLStatement": "SELECT 1 AS ErrorCode, 'x' AS [a.{b}]"})
    run(export)
    assert (tmp_path / "out.txt").read_bytes() == b"1  x   \r\n"


def test_a_workbook_is_written_and_read(run_both, export):
    db, columns = export.server(), {"Id": "r8", "Name": "wstr(255)"}
    properties = {"Data Source": r"C:\Data\a.xls", "Extended Properties": "Excel 8.0;HDR=YES;"}
    book = export.connection("Microsoft.Jet.OLEDB.4.0", "Book", properties, DataSource=r"C:\Data\a.xls")
    export.sql("Create", book, "CREATE TABLE `People` (`Id` Double, `Name` VarChar(255))")
    ends = {"SourceSQLStatement": "SELECT CAST(1 AS float) Id, N'Zoë' Name", "DestinationObjectName": "People"}
    export.pump("Write", db, book, [transformation(columns, columns)], ends, after="Create")
    ends = {"SourceObjectName": "People$", "DestinationObjectName": "T"}
    export.pump("Read", book, db, [transformation(columns, columns)], ends, after="Write")
    run_both(export)
    assert run_both.sql("SELECT * FROM T") == [(1.0, "Zoë")]


def test_an_odbc_connection(run_both, export, tmp_path):
    driver = {"Extended Properties": f"DRIVER=SQLite3;DATABASE={tmp_path / 'a.db'}"}
    ends = {"SourceSQLStatement": "SELECT 'one' AS a", "DestinationObjectName": "T"}
    copy = transformation({"a": TEXT}, {"a": TEXT})
    export.pump("Load", export.connection("MSDASQL", "Odbc", driver), export.server(), [copy], ends)
    run_both(export)
    assert run_both.sql("SELECT * FROM T") == [("one",)]


def test_bulk_insert(run_both, export, tmp_path):
    (tmp_path / "in.txt").write_bytes(b"Id|Name\r\n1|a\r\n2|\r\n")
    run_both.sql("CREATE TABLE T (Id int, Name varchar(5))")
    stored = {
        "DataFile": r"C:\Data\in.txt",
        "ConnectionID": export.server(),
        "DestinationTableName": "[Test].[dbo].[T]",
    }
    stored |= {"FieldTerminator": "|", "RowTerminator": "\n", "FirstRow": 2, "Codepage": "RAW", "MaximumErrors": 10}
    export.task("DTSBulkInsertTask", "Load", stored)
    run_both(export)
    assert run_both.sql("SELECT * FROM T") == [(1, "a"), (2, None)]


@pytest.mark.parametrize(
    ("stored", "layout", "named"),
    [
        ({"LastRow": 5}, {}, "LastRow"),
        ({"DataPumpOptions": 1}, {}, "DataPumpOptions"),
        ({"MaximumErrorCount": 5, "ExceptionFileName": "bad.txt"}, {}, "exception file"),
        ({}, {"File Type": 4}, "OEM"),
        ({}, {"Novelty": 1}, "Novelty"),
    ],
)
def test_what_is_not_converted_is_refused_by_name_and_line(export, tmp_path, stored, layout, named):
    path = loading(export, {"Col001": TEXT}, {"Id": "i4"}, layout, **stored).save(tmp_path / "p")
    [blocker] = (each for each in inspect(str(path)).findings if each.severity == "blocker")
    assert named in blocker.message
    assert "DTSDataPumpTask" in path.read_text().splitlines()[blocker.line - 1]


@pytest.mark.parametrize(
    ("source", "target", "is_rounded"),
    [("r8", "i4", True), ("numeric(9,4)", "numeric(9,2)", True), ("i4", "cy", False), ("cy", "str(30)", False)],
)
def test_the_report_names_a_copy_that_loses_digits(export, source, target, is_rounded):
    db, ends = export.server(), {"SourceObjectName": "S", "DestinationObjectName": "T"}
    export.pump("Load", db, db, [transformation({"a": source}, {"b": target})], ends)
    notes = migrate_package(export.text().encode(), "p.bas").notes
    assert any(each.outcome is Outcome.DIFFERENT and "a is rounded" in each.text for each in notes) == is_rounded


def test_a_bulk_insert_of_an_unknown_file_type_is_refused(export, tmp_path):
    export.task("DTSBulkInsertTask", "Load", {"ConnectionID": export.server(), "DataFileType": 4})
    assert "DataFileType 4" in inspect(str(export.save(tmp_path / "p"))).findings[0].message
