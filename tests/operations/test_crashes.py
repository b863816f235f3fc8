"""A failure that dtsxpy does not expect ends with a short message, a failing exit code and no secret."""

import os

import pytest

from tests.support.processes import Job

SECRET = "Otter42x"
SABOTAGED = f"""
import sys
from dtsxpy.cli.main import main
from dtsxpy.expressions.compiler import Expression

def fail(*_):
    import polars
    raise eval(KIND)("It quotes " + {SECRET[::-1]!r}[::-1])

KIND = sys.argv.pop(1)
Expression.evaluate = property(lambda self: fail)
main()
"""


@pytest.fixture
def saved(package, tmp_path):
    package.variable("Connection", "wstr", f"Server=s;Password={SECRET};")
    package.expression_task("Set", '@Connection = "x"')
    return package.save(tmp_path / "P.dtsx")


@pytest.mark.parametrize(
    ("kind", "says"),
    [
        ("KeyError", "Internal error: KeyError in "),
        ("MemoryError", "out of memory"),
        ("polars.exceptions.PanicException", "This is a bug in dtsxpy"),
    ],
)
def test_a_crash_of_a_run(tmp_path, saved, kind, says):
    job = Job(tmp_path, kind, "exec", saved, program=("-c", SABOTAGED)).finish()
    assert job.code == 1
    assert says in job.output
    assert "DTSER_FAILURE" in job.output
    assert SECRET not in job.output
    job.assert_nothing_stays()


@pytest.mark.parametrize("words", [["exec", "P.dtsx"], ["eval", "1"]])
def test_the_traceback_comes_on_request(tmp_path, saved, words):
    job = Job(tmp_path, "KeyError", *words, program=("-c", SABOTAGED), env={"DTSXPY_TRACEBACK": "1"}).finish()
    assert job.code == 1
    assert "Traceback (most recent call last)" in job.output
    assert SECRET not in job.output


@pytest.mark.parametrize("output", ["a closed pipe", "a full disk"])
@pytest.mark.parametrize(("command", "code"), [("exec", 0), ("inspect", 1)])
def test_output_that_cannot_be_written(tmp_path, saved, output, command, code):
    """A load goes on and reports its own result. A command whose output is its result fails."""
    if output == "a closed pipe":
        reading, writing = os.pipe()
        os.close(reading)
    else:
        writing = os.open("/dev/full", os.O_WRONLY)
    with (tmp_path / "errors").open("w+") as errors:
        job = Job(tmp_path, command, saved, stdout=writing, stderr=errors).finish()
    os.close(writing)
    assert job.code == code
    said = (tmp_path / "errors").read_text()
    assert said.startswith("dtsxpy: No space left") if code and output == "a full disk" else not said


def test_a_scheduler_whose_locale_lacks_a_letter(tmp_path):
    job = Job(tmp_path, "eval", r'"\x4E2D"', env={"PYTHONIOENCODING": "latin-1"}).finish()
    assert (job.code, job.output) == (0, "\\u4e2d\n")


def test_a_file_name_that_is_not_utf_8_cannot_be_data(package, tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.csv")).write_text("A\n1\n")
    package.variable("File", "wstr", "")
    package.variable("N", "i4", 0)
    connection = package.flat_file("In", "", {"A": "i4"})
    connection.express("ConnectionString", "@File")
    flow = package.foreach_file("Each", str(tmp_path), "*.csv", "File").data_flow()
    flow.from_file(connection).derive({"Name": ("wstr(900)", "@File")}).count("N")
    job = Job(tmp_path, "exec", package.save(tmp_path / "P.dtsx")).finish()
    assert job.code == 1
    assert "is not UTF-8" in job.output
