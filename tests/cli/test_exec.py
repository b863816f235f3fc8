"""Exit codes and the closing line are dtexec's."""

import json
from pathlib import Path

import pytest

from tests.support.running import command

SAMPLE = Path(__file__).parents[2] / "samples" / "star_schema"


def test_the_star_schema_sample(tmp_path):
    mappings = ["--map-path", rf"C:\Shop\In={SAMPLE / 'data'}", "--map-path", rf"C:\Shop\Out={tmp_path}"]
    result = command("exec", SAMPLE / "LoadSales.dtsx", *mappings, "--embedded", tmp_path)
    assert "DTExec: The package execution returned DTSER_SUCCESS (0)." in result.stdout
    query = "SELECT COUNT(*) AS n, SUM(Amount) AS total FROM dbo.FactSale"
    answer = command("sql", "--embedded", tmp_path, "--database", "Shop", "--format", "json", "--query", query)
    assert json.loads(answer.stdout) == [{"n": 6, "total": "139.65"}]  # Added up from the sample's file.
    assert (tmp_path / "rejected.csv").read_text().splitlines()[1:] == ["1005,KT-9,Unknown product"]
    assert "three" in (tmp_path / "unreadable.txt").read_text()


@pytest.mark.parametrize(
    ("content", "words", "code", "says"),
    [
        (None, [], 4, "does not exist"),
        ("<DTS:Executable", [], 5, "not well-formed"),
        ("<html/>", [], 5, "not an SSIS package"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "file:///etc/hostname">]><a>&e;</a>', [], 5, "DOCTYPE"),
        ("", ["/Nonsense"], 6, '"/Nonsense" is not valid'),
        ("", ["--var", "NoValue"], 6, "NAME=VALUE"),
    ],
)
def test_bad_input(tmp_path, content, words, code, says):
    if content is not None:
        (tmp_path / "P.dtsx").write_text(content)
    result = command("exec", tmp_path / "P.dtsx", *words)
    assert result.returncode == code
    assert says in result.output


def test_a_password_is_masked_where_a_message_would_quote_it(package, tmp_path):
    package.variable("Text", "wstr", "Server=s;Password=Otter42x;")
    package.variable("N", "i4", 0)
    package.expression_task("Convert", "@N = (DT_I4) SUBSTRING(@Text, 19, 8)")
    result = command("exec", package.save(tmp_path / "P.dtsx"))
    assert result.returncode == 1
    assert "cannot be converted" in result.output
    assert "Otter42x" not in result.output


def test_eval():
    assert command("eval", "-7 / 2").stdout == "-3\n"
    assert json.loads(command("eval", "--format", "json", "NULL(DT_I4)").stdout) == {"type": "DT_I4", "text": None}


def test_an_expression_may_start_with_a_minus():
    assert command("eval", '-LEN("oh")').stdout.strip() == "-2"


def test_auditing_a_folder_without_packages_fails(tmp_path):
    assert command("inspect", tmp_path, "--fail-on", "blocker").returncode == 4
