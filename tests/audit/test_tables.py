"""The result of `dtsxpy sql`."""

import json

from tests.audit.support import invoke

QUERY = "SELECT '=1+1' AS [@a], '-5' AS b, -1.50 AS c, N'\x9b2J' AS d"


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    lines = invoke("sql", "--embedded", tmp_path, "--query", QUERY, "--format", "csv").stdout.split("\n")
    assert (lines[0], lines[1].rpartition(",")[0]) == ("'@a,b,c,d", "'=1+1,-5,-1.50")


def test_json_is_exact_and_inert_on_a_terminal(tmp_path):
    text = invoke("sql", "--embedded", tmp_path, "--query", QUERY, "--format", "json").stdout
    assert "\x9b" not in text
    assert json.loads(text) == [{"@a": "=1+1", "b": "-5", "c": "-1.50", "d": "\x9b2J"}]
