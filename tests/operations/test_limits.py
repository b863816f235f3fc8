"""Input that is built to exhaust the machine is refused, by a process with little memory and processor time."""

import resource
import zipfile

import openpyxl
import pytest

from dtsxpy.files.raw.header import RAW_FILE, RawColumn, header_of
from dtsxpy.values.types import DT, DataType
from tests.support.package_xml import PackageXml
from tests.support.processes import Job
from tests.support.servers import web_server
from tests.support.stock_tasks import file_connection, stock_task, xml_source

CAPS = {resource.RLIMIT_DATA: 2 << 30, resource.RLIMIT_CPU: 60}
LAUGHS = '<!ENTITY a0 "x">' + "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(12))
SCHEMA = """<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="r"><complexType><sequence>
<element name="a" maxOccurs="unbounded"><complexType><sequence><element name="b" type="string"/></sequence>
</complexType></element></sequence></complexType></element></schema>"""
CASES = {}


def refused(saying):
    """A case takes the folder, and returns the command's words or a package to run."""
    return lambda case: CASES.setdefault(case.__name__, (case, saying))


def written(path, content="", size=None):
    with path.open("w") as file:
        file.write(content)
        file.truncate(size)
    return path


@refused("larger than 128 MB")
def a_huge_package(folder):
    return "exec", written(folder / "P.dtsx", size=8 << 30)


@refused("more than 2,000,000 tags")
def a_package_of_tiny_elements(folder):
    return "exec", written(folder / "P.dtsx", f"<a>{'<b/>' * 25_000_000}</a>")


@refused("P.dtsx")
def a_package_that_expands_entities(folder):
    return "exec", written(folder / "P.dtsx", f'<!DOCTYPE a [{LAUGHS}]><a b="&a12;">&a12;</a>')


@refused("more than 128 deep")
def a_deep_package(folder):
    return "exec", written(folder / "P.dtsx", "<a>" * 2000 + "</a>" * 2000)


@refused("larger than 128 MB")
def an_archive_that_unpacks_to_too_much(folder):
    with zipfile.ZipFile(folder / "P.ispac", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("@Project.manifest", "<a/>")
        archive.writestr("P.dtsx", bytes(130 << 20))
    return "exec", "/Project", "P.ispac", "/Package", "P.dtsx"


@refused("10,000 parts")
def an_archive_of_too_many_parts(folder):
    with zipfile.ZipFile(folder / "P.ispac", "w") as archive:
        for number in range(10_001):
            archive.writestr(f"{number}.dtsx", "")
    return "exec", "/Project", "P.ispac", "/Package", "1.dtsx"


@refused("1000 operations deep")
def a_deep_expression(folder):
    return "eval", "--file", written(folder / "e", "(" * 100_000 + "1" + ")" * 100_000)


@refused("1000 operations deep")
def a_long_expression(folder):
    return "eval", "--file", written(folder / "e", "1" + " + 1" * 100_000)


@refused("134,217,728 characters")
def a_text_that_is_repeated(folder):
    return "eval", 'REPLICATE(REPLICATE("x", 2000000), 2000000)'


@refused("134,217,728 characters")
def a_text_that_is_replaced_into_itself(folder):
    return "eval", 'REPLACE(REPLICATE("x", 2000000), "x", REPLICATE("x", 2000000))'


def chain_of_variables(count, expression):
    package = PackageXml()
    package.variable("V0", "wstr", "x")
    for number in range(count):
        package.variable(f"V{number + 1}", "wstr", "", expression.replace("@", f"@V{number}"))
    package.expression_task("Read", f"@V0 = @V{count}")
    return package


@refused("200 deep")
def a_long_chain_of_variables(folder):
    return chain_of_variables(250, "@")


@refused("134,217,728 characters")
def a_text_that_doubles_in_a_loop(folder):
    package = PackageXml()
    package.variable("V", "wstr", "x")
    package.for_loop("Ever", "", "TRUE", "").expression_task("Double", "@V = @V + @V")
    return package


def sql(folder, text):
    return "sql", "--embedded", "db", "--file", written(folder / "s.sql", text)


@refused("64 levels deep")
def deep_sql(folder):
    return sql(folder, "SELECT " + "(" * 100_000 + "1" + ")" * 100_000)


@refused("16,000,000 characters")
def a_huge_batch(folder):
    return sql(folder, "PRINT 1 " * 2_100_000)


@refused("900 operators")
def a_long_run_of_operators(folder):
    return sql(folder, "SELECT a" + " + a" * 20_000 + " FROM (SELECT 1 AS a) t")


@refused("5,000 tables")
def views_that_double(folder):
    views = (f"CREATE VIEW v{n + 1} AS SELECT a FROM v{n} UNION ALL SELECT a FROM v{n}\nGO\n" for n in range(30))
    return sql(folder, f"CREATE TABLE v0 (a int)\nGO\n{''.join(views)}SELECT * FROM v30")


@refused("4096 grouping sets")
def too_many_grouping_sets(folder):
    cube = f"CUBE({', '.join(f'a + {n}' for n in range(12))})"
    return sql(folder, f"SELECT 1 FROM (SELECT 1 AS a) t GROUP BY {cube}, {cube}, {cube}")


@refused("64,000,000 characters")
def views_that_repeat_a_long_text(folder):
    views = (f"CREATE VIEW v{n + 1} AS SELECT a FROM v{n} UNION ALL SELECT a FROM v{n}\nGO\n" for n in range(10))
    return sql(folder, f"CREATE VIEW v0 AS SELECT '{'x' * 4_000_000}' AS a\nGO\n{''.join(views)}SELECT * FROM v10")


def dts_export(folder, code):
    header = 'Attribute VB_Name = "Module1"\nPublic goPackageOld As New DTS.Package\n'
    return "exec", written(folder / "P.bas", f"{header}Private Sub Main()\n{code}\nEnd Sub\n")


@refused("40 deep")
def deep_statements_in_an_export(folder):
    return dts_export(folder, "If True Then\n" * 100_000)


@refused("60 deep")
def deep_parentheses_in_an_export(folder):
    return dts_export(folder, "x = " + "(" * 100_000 + "1" + ")" * 100_000)


@refused("150 operators")
def a_long_run_of_operators_in_an_export(folder):
    return dts_export(folder, "x = 1" + " + 1" * 100_000)


@refused("limit of 1 GB")
def a_huge_raw_value(folder):
    header = header_of([RawColumn("A", DataType(DT.BYTES, 10))], RAW_FILE)
    with (folder / "in.raw").open("wb") as file:
        file.write(header + b"\0\xff\xff\xff\xff")
        file.truncate(8 << 30)
    package = PackageXml()
    package.variable("N", "i4", 0)
    output = package.data_flow().component("Microsoft.RawSource", properties={"FileName": r"C:\Data\in.raw"}).output()
    output.column("A", "bytes(10)", external="A")
    output.count("N")
    return package


@refused("limit 32")
def a_procedure_that_calls_itself(folder):
    return sql(folder, "CREATE PROCEDURE p AS EXEC p\nGO\nEXEC p")


@refused("does not end within 256 MB")
def a_row_with_no_end(folder):
    with (folder / "in.csv").open("w") as file:
        file.writelines(['A\r\n"', *["x" * (1 << 20)] * 300])
    package = PackageXml()
    package.variable("N", "i4", 0)
    file = package.flat_file("In", r"C:\Data\in.csv", {"A": "ntext"}, qualifier='"')
    package.data_flow().from_file(file).count("N")
    return package


def xml_task(folder, content, size=None):
    written(folder / "in.xml", content, size)
    package = PackageXml()
    source = {"SourceType": "FileConnection", "Source": file_connection(package, "in.xml")}
    stock_task(package, "XMLTask", OperationType="XPATH", SecondOperandType="DirectInput", SecondOperand="/a", **source)
    return package


@refused("512 MB")
def a_huge_document(folder):
    return xml_task(folder, "<a>", 8 << 30)


@refused("256 levels")
def a_deep_document(folder):
    return xml_task(folder, "<a>" * 100_000 + "</a>" * 100_000)


@refused("entit")
def a_source_that_expands_entities(folder):
    written(folder / "in.xml", f"<!DOCTYPE r [{LAUGHS}]><r><a><b>&a12;</b></a></r>")
    package = PackageXml()
    package.variable("N", "i4", 0)
    files = {"XMLData": r"C:\Data\in.xml", "XMLSchemaDefinition": str(written(folder / "in.xsd", SCHEMA))}
    xml_source(package.data_flow(), {"a": {"b": "ntext"}}, **files)[0].count("N")
    return package


def workbook_query(folder, query, cells=("A1",)):
    book = openpyxl.Workbook()
    for cell in cells:
        book.active[cell] = "Name"
    book.save(folder / "in.xlsx")
    package = PackageXml()
    text = r'Provider=Microsoft.ACE.OLEDB.12.0;Data Source=C:\Data\in.xlsx;Extended Properties="Excel 12.0 XML"'
    package.sql("Read", package.connection("EXCEL", "Book", text), query, {"ResultType": "ResultSetType_None"})
    return package


@refused("100,000,000 cells")
def a_sheet_with_a_value_in_its_last_cell(folder):
    return workbook_query(folder, "SELECT * FROM [Sheet$]", ["A1", "XFD1048576"])


@refused("100,000,000 cells")
def a_sheet_with_only_its_last_cell(folder):
    return workbook_query(folder, "SELECT * FROM [Sheet$]", ["XFD1048576"])


@refused("2 GB unpacked")
def a_workbook_that_unpacks_to_too_much(folder):
    package = workbook_query(folder, "SELECT * FROM [Sheet$]")
    with zipfile.ZipFile(folder / "in.xlsx", "a") as archive:
        archive.writestr("xl/more.xml", "")
        archive.getinfo("xl/more.xml").file_size = 3 << 30
    return package


@refused("500 operations deep")
def deep_sql_on_a_workbook(folder):
    return workbook_query(folder, f"SELECT {'(1 + ' * 5000}1{')' * 5000} FROM [Sheet$]")


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused(tmp_path, name):
    case, saying = CASES[name]
    assert_refused(tmp_path, case(tmp_path), saying)


def test_an_endless_reply_is_refused(tmp_path):
    def endless(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        while True:
            request.wfile.write(b" " * (1 << 20))

    with web_server(endless) as server:
        server.handle_error = lambda *_: None  # The connection breaks when dtsxpy stops reading.
        package = PackageXml()
        package.variable("N", "i4", 0)
        feed = package.connection("ODATA", "Feed", f"Service Document Url={server.url}")
        package.data_flow().source("Microsoft.OData", feed, {"Id": "i4"}, {"CollectionName": "Parts"}).count("N")
        assert_refused(tmp_path, package, "larger than 512 MB")


def assert_refused(tmp_path, words, saying):
    if isinstance(words, PackageXml):
        words = "exec", words.save(tmp_path / "P.dtsx"), "--map-path", rf"C:\Data={tmp_path}", "/Rep", "E"
    job = Job(tmp_path, *words, limits=CAPS, env={"POLARS_MAX_THREADS": "2"}).finish()
    for each in tmp_path.glob("*.*"):
        each.unlink()
    assert job.code in (1, 5), job.output[-1000:]
    assert saying in job.output[-1000:] + job.output[:1000], job.output[-1000:]
    assert "Internal error" not in job.output
