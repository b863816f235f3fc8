"""Expected rows are worked out from Microsoft's Transact-SQL reference."""

import pytest

from dtsxpy.values.types import DT, DataType

PEOPLE = """
DECLARE @p TABLE (id int PRIMARY KEY, name varchar(10), town varchar(10), pay int, boss int)
INSERT @p VALUES (3, 'cy', 'Oslo', 30, 1), (1, 'Ann', 'OSLO ', 10, NULL), (2, 'bo', 'Bergen', 25, 1), (4, 'Di',
    NULL, 30, 2)
"""


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT id FROM @p", [1, 2, 3, 4]),
        ("SELECT name FROM @p ORDER BY name DESC", ["Di", "cy", "bo", "Ann"]),
        ("SELECT id FROM @p ORDER BY town, id DESC", [4, 2, 3, 1]),
        ("SELECT -id AS id FROM @p ORDER BY id", [-4, -3, -2, -1]),
        ("SELECT TOP 2 id FROM @p ORDER BY pay DESC, 1", [3, 4]),
        ("SELECT TOP (1) WITH TIES pay FROM @p ORDER BY pay DESC", [30, 30]),
        ("SELECT TOP 30 PERCENT id FROM @p ORDER BY id", [1, 2]),
        ("DECLARE @n int = 1 SELECT TOP (@n + 1) id FROM @p WITH (NOLOCK)", [1, 2]),
        ("SELECT TOP (SELECT MIN(boss) FROM @p) id FROM @p", [1]),
        ("SELECT id FROM @p ORDER BY id OFFSET 1 ROW FETCH NEXT 2 ROWS ONLY", [2, 3]),
        ("SELECT COUNT(*) FROM @p GROUP BY town ORDER BY town", [1, 1, 2]),
        ("SELECT COUNT(DISTINCT town), COUNT(town), MIN(name), MAX(name) FROM @p", [(2, 3, "Ann", "Di")]),
        ("SELECT AVG(pay), AVG(pay * 1.0), SUM(DISTINCT pay) FROM @p", [(23, "23.750000", 65)]),
        ("SELECT COUNT(*), SUM(pay), AVG(pay) FROM @p WHERE id > 9", [(0, None, None)]),
        ("SELECT 1 FROM @p HAVING COUNT(*) > 3", [1]),
        ("SELECT LEN(p.name) + 1, COUNT(*) FROM @p p GROUP BY LEN(name) HAVING SUM(pay) > 10", [(3, 3)]),
        ("SELECT id + pay + 1 FROM @p WHERE id = 1 GROUP BY id + pay", [12]),
        ("SELECT FORMAT(SUM(pay), '000') + FORMAT(boss, '0') FROM @p WHERE boss > 0 GROUP BY boss", ["0551", "0302"]),
        ("SELECT (SELECT name FROM @p b WHERE b.id = p.boss) FROM @p p GROUP BY boss", [None, "Ann", "bo"]),
        ("SELECT (SELECT FORMAT(b.id + p.id, '00') FROM @p b WHERE b.id = p.boss) FROM @p p", [None, "03", "04", "06"]),
        ("SELECT UPPER(RTRIM(town)), GROUPING(town), SUM(pay) FROM @p WHERE id < 4 GROUP BY ROLLUP (town)",
         [("BERGEN", 0, 25), ("OSLO", 0, 40), (None, 1, 65)]),
        ("SELECT COUNT(*) FROM (SELECT pay FROM @p GROUP BY pay, boss WITH CUBE) x", [11]),
        ("SELECT COUNT(*) FROM (SELECT DISTINCT town FROM @p) x", [3]),
        ("SELECT DISTINCT pay / 10 FROM @p ORDER BY pay / 10 DESC", [3, 2, 1]),
        ("SELECT STRING_AGG(name, '-') WITHIN GROUP (ORDER BY name) FROM @p", ["Ann-bo-cy-Di"]),
        ("SELECT STUFF((SELECT '&' + name FROM @p ORDER BY id DESC FOR XML PATH('')), 1, 5, '')",
         ["Di&amp;cy&amp;bo&amp;Ann"]),
        ("SELECT (SELECT '<' + name FROM @p WHERE id < 3 FOR XML PATH(''), TYPE).value('.', 'varchar(max)')",
         ["<Ann<bo"]),
        ("SELECT id AS [@id], name FROM @p WHERE id < 3 FOR XML PATH('p'), ROOT('all')",
         ['<all><p id="1"><name>Ann</name></p><p id="2"><name>bo</name></p></all>']),
        ("SELECT id, town FROM @p WHERE id IN (2, 4) FOR XML RAW", ['<row id="2" town="Bergen"/><row id="4"/>']),
        ("SELECT id FROM @p AS person WHERE id = 1 FOR XML AUTO, ELEMENTS", ["<person><id>1</id></person>"]),
        ("SELECT ROW_NUMBER() OVER (PARTITION BY town ORDER BY pay DESC) FROM @p ORDER BY id", [2, 1, 1, 1]),
        ("SELECT RANK() OVER (ORDER BY pay), NTILE(2) OVER (ORDER BY id) FROM @p ORDER BY id",
         [(1, 1), (2, 1), (3, 2), (3, 2)]),
        ("SELECT SUM(pay) OVER (ORDER BY pay) FROM @p ORDER BY id", [10, 35, 95, 95]),
        ("SELECT AVG(pay) OVER (ORDER BY id ROWS 1 PRECEDING) FROM @p ORDER BY id", [10, 17, 27, 30]),
        ("SELECT LAG(name, 1, '-') OVER (ORDER BY id) FROM @p ORDER BY id", ["-", "Ann", "bo", "cy"]),
        ("SELECT SUM(SUM(pay)) OVER () FROM @p GROUP BY boss", [95, 95, 95]),
        ("SELECT DISTINCT PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY pay) OVER (),"
         " PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY pay) OVER () FROM @p", [(27.5, 25)]),
        ("SELECT 'a' UNION SELECT 'A ' UNION SELECT 'b' ORDER BY 1 DESC", ["b", "A "]),
        ("SELECT 1 UNION ALL SELECT '2' UNION ALL SELECT NULL", [1, 2, None]),
        ("SELECT name FROM @p EXCEPT SELECT 'ANN' EXCEPT SELECT 'di'", ["bo", "cy"]),
        ("SELECT * FROM (SELECT TOP 1 id FROM @p ORDER BY pay UNION SELECT TOP 1 id FROM @p ORDER BY name DESC) x"
         " ORDER BY 1", [1, 4]),
        ("SELECT ISNULL(n, 5) FROM (SELECT NULL AS n) x", [5]),
        ("SELECT IIF(id = 1, CAST('a' AS char(1)), CAST('b' AS char(2))) FROM @p WHERE id = 1", ["a "]),
        ("SELECT name FROM @p INTERSECT SELECT 'ANN'", ["Ann"]),
        ("SELECT boss FROM @p INTERSECT SELECT NULL", [None]),
        ("SELECT a.id FROM @p a JOIN @p b ON a.town = b.town AND a.id < b.id", [1]),
        ("SELECT a.id FROM @p a LEFT JOIN @p b JOIN @p c ON c.id = b.boss ON b.id = a.boss WHERE c.id = 1", [4]),
        ("SELECT COUNT(*) FROM @p a FULL JOIN @p b ON a.id = b.boss", [6]),
        ("SELECT COUNT(*) FROM @p a, @p b RIGHT JOIN @p c ON b.id = c.boss", [16]),
        ("SELECT x.id FROM @p p OUTER APPLY (SELECT TOP 1 id FROM @p WHERE boss = p.id ORDER BY pay DESC) x",
         [3, 4, None, None]),
        ("SELECT v.n FROM @p p CROSS APPLY (VALUES (p.id), (p.pay)) v(n) WHERE p.id = 2 ORDER BY 1", [2, 25]),
        ("SELECT d FROM @p CROSS APPLY (SELECT CONVERT(date, CONCAT(id, '/2/2024'), 103) AS d) x WHERE id = 3",
         ["2024-02-03"]),
        ("SELECT value FROM STRING_SPLIT('a,,b', ',')", ["a", "", "b"]),
        ("SELECT SUM(value) FROM GENERATE_SERIES(1, 4)", [10]),
        ("SELECT id FROM @p WHERE id NOT IN (SELECT boss FROM @p)", []),
        ("SELECT id FROM @p WHERE pay >= ALL (SELECT pay FROM @p)", [3, 4]),
        ("SELECT id FROM @p p WHERE NOT EXISTS (SELECT * FROM @p WHERE boss = p.id)", [3, 4]),
        ("SELECT id FROM @p WHERE name IN (SELECT 'BO')", [2]),
        ("; WITH a AS (SELECT id FROM @p), b(n) AS (SELECT id * 2 FROM a) SELECT n FROM a JOIN b ON n = id ORDER"
         " BY 1", [2, 4]),
        ("; WITH t AS (SELECT id, CAST(name AS varchar(99)) AS path FROM @p WHERE boss IS NULL UNION ALL"
         " SELECT p.id, CAST(path + '/' + name AS varchar(99)) FROM @p p JOIN t ON p.boss = t.id)"
         " SELECT path FROM t WHERE id = 4", ["Ann/bo/Di"]),
        ("; WITH r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 100) SELECT MAX(n) FROM r", [100]),
        ("; WITH r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 200) SELECT MAX(n) FROM r OPTION"
         " (MAXRECURSION 0)", [200]),
        ("SELECT * FROM (SELECT town, pay FROM @p) s PIVOT (SUM(pay) FOR town IN ([oslo], [Bergen], [Bodø])) p",
         [(40, 25, None)]),
        ("SELECT k, v FROM (SELECT id, pay, boss FROM @p WHERE id < 3) s UNPIVOT (v FOR k IN (pay, boss)) u ORDER"
         " BY id, k",
         [("pay", 10), ("boss", 1), ("pay", 25)]),
        ("SELECT CASE WHEN ISNUMERIC(v) = 1 THEN CAST(v AS int) END FROM (VALUES ('1'), ('x')) t(v)", [1, None]),
        ("SELECT COUNT(DISTINCT NEWID()), COUNT(DISTINCT RAND()), COUNT(DISTINCT GETDATE()) FROM @p", [(4, 1, 1)]),
        ("SELECT COUNT(DISTINCT n) FROM (SELECT CAST(NEWID() AS varchar(36)) n FROM @p) x", [4]),
        ("SELECT MAX(ABS(CHECKSUM(NEWID())) % 1) FROM @p", [0]),
        ("SELECT /* a /* nested */ note */ [a]]b] = {fn UCASE('x')}, {d '2024-01-02'} 'c' -- end",
         [("X", "2024-01-02T00:00:00")]),
    ],
)  # fmt: skip
def test_query(shared, query, rows):
    assert shared(PEOPLE + query) == [row if isinstance(row, tuple) else (row,) for row in rows]


@pytest.mark.parametrize(
    ("query", "number"),
    [
        ("SELECT nope FROM @p", 207),
        ("SELECT * FROM dbo.Nope", 208),
        ("SELECT id FROM @p a, @p b", 209),
        ("SELECT x.id FROM @p", 4104),
        ("SELECT name FROM @p GROUP BY town", 8120),
        ("SELECT (SELECT id FROM @p)", 512),
        ("SELECT SUM(2147483647) FROM @p", 8115),
        ("SELECT @undeclared", 137),
        ("SELECT 1 UNION SELECT 1, 2", 205),
        ("SELECT * FROM (SELECT 1) x", 8155),
        ("SELECT 1 WHERE 1", 4145),
        ("; WITH r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 101) SELECT MAX(n) FROM r", 530),
    ],
)
def test_error(shared, query, number):
    assert shared.error(PEOPLE + query) == number


def test_results_have_sql_servers_names_and_types(shared):
    query = """SELECT ID, name + N'x', pay * 1.5 AS [a b], COUNT_BIG(*) OVER (), CAST(name AS varchar(max)), $1,
        CAST(1 AS tinyint), CAST('10:00' AS time(2)), NULL FROM @p"""
    columns = shared.session.execute(PEOPLE + query).tables[0].columns
    assert [column.name for column in columns] == ["ID", "", "a b", "", "", "", "", "", ""]
    assert [column.type for column in columns] == [
        DataType(DT.I4),
        DataType(DT.WSTR, 11),
        DataType(DT.NUMERIC, precision=13, scale=1),
        DataType(DT.I8),
        DataType(DT.TEXT, code_page=1252),
        DataType(DT.CY),
        DataType(DT.UI1),
        DataType(DT.DBTIME2, scale=2),
        DataType(DT.I4),
    ]


def test_session_settings_change_dates(db):
    assert db("SET DATEFIRST 1 SET DATEFORMAT dmy SELECT DATEPART(dw, '20240304'), CAST('1/2/2024' AS date)") == [
        (1, "2024-02-01")
    ]


def test_a_chain_of_applies_stays_small(shared):
    step = "CROSS APPLY (SELECT DATEADD(month, 1, IIF(t{0}.d > 0, t{0}.d, t{0}.d)) AS d) t{1}"
    chain = " ".join(step.format(level, level + 1) for level in range(12))
    query = f"DECLARE @t TABLE (d datetime) INSERT @t VALUES ('20200101') SELECT YEAR(t12.d) FROM @t t0 {chain}"
    assert shared.value(query) == 2021


def test_long_runs_and_deep_nests_stay_small(shared):
    cleaned = "v"
    for letter in "abcdefghijklmnopqrstuvwxyz" * 2:
        cleaned = f"REPLACE({cleaned}, '{letter}', '.')"
    moved = "CAST(d AS datetime2)"
    for _ in range(12):
        moved = f"DATEADD(month, 1, {moved})"
    joined = " + ".join(["v"] * 400)
    query = f"SELECT {cleaned}, YEAR({moved}), LEN({joined}) FROM (VALUES ('A1', '20200101')) t(v, d)"
    assert shared(query) == [(".1", 2021, 800)]


def test_a_subquery_with_several_rows_fails_only_where_it_is_used(db):
    db("CREATE TABLE T (n int) INSERT T VALUES (1), (2)")
    later = "(SELECT b.n FROM T b WHERE b.n >= a.n)"
    assert db.column(f"SELECT CASE WHEN n = 2 THEN {later} END FROM T a") == [None, 2]
    assert db.value("SELECT ISNULL((SELECT MAX(n) FROM T), (SELECT n FROM T))") == 2
    assert db.column("SELECT (SELECT b.n FROM T b WHERE b.n > a.n) FROM T a") == [2, None]
    assert db.error(f"SELECT {later} FROM T a") == 512


def test_isnumeric_guards_the_conversions_after_it(db):
    db("CREATE TABLE T (s varchar(3)) INSERT T VALUES ('1'), ('x'), ('02')")
    assert db.column("SELECT s FROM T WHERE ISNUMERIC(s) = 1 AND CAST(s AS int) > 1") == ["02"]


def test_aggregates_in_subqueries_and_assignments(db):
    db("CREATE TABLE T (k int, n int, s char) INSERT T VALUES (1, 1, 'a'), (1, 2, 'b'), (2, 3, 'c')")
    assert db.column("SELECT (SELECT s FROM T b WHERE b.n = MAX(a.n)) FROM T a GROUP BY k") == ["b", "c"]
    assert db.value("DECLARE @n int = 2 SELECT @n = SUM(n * @n) FROM T SELECT @n") == 12


@pytest.mark.parametrize(
    "expression",
    [
        "CAST(ABS(CHECKSUM(NEWID())) % 100000000 AS varchar(9))",
        "DATEADD(second, ABS(CHECKSUM(NEWID())) % 100000000, '20000101')",
        "CAST(RAND(CHECKSUM(NEWID())) * 100000 AS money)",
        "(SELECT NEWID())",
    ],
)
def test_a_random_number_is_drawn_for_each_row(shared, expression):
    assert len(set(shared.column(f"SELECT {expression} FROM GENERATE_SERIES(1, 9)"))) > 1


def test_a_random_start_is_drawn_once_for_a_substring(shared):
    letters = shared.column("SELECT SUBSTRING('abc', ABS(CHECKSUM(NEWID())) % 3 + 1, 1) FROM GENERATE_SERIES(1, 99)")
    assert set(letters) <= set("abc")
