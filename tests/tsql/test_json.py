"""OPENJSON. Expected values follow Microsoft's Transact-SQL reference; none was recorded from SQL Server."""

ORDERS = """N'{"orders": [
    {"id": 1, "at": "2024-03-05T10:00:00", "who": {"name": "Zoë"}, "paid": true, "lines": [{"n": 2}, {"n": 3}]},
    {"id": "2", "ID": 9, "who": null, "lines": []}]}'"""


def test_keys_values_and_kinds(shared):
    document = """'{"n": null, "s": "", "x": 1.0e2, "b": false, "a": [1, 2], "o": { }}'"""
    assert shared(f"SELECT * FROM OPENJSON({document})") == [
        ("n", None, 0),
        ("s", "", 1),
        ("x", "1.0e2", 2),
        ("b", "false", 3),
        ("a", "[1, 2]", 4),
        ("o", "{ }", 5),
    ]
    assert shared(f"SELECT [key], value FROM OPENJSON({document}, '$.a') j") == [("0", "1"), ("1", "2")]
    assert shared(f"SELECT * FROM OPENJSON({document}, '$.x') UNION ALL SELECT * FROM OPENJSON(NULL)") == []
    assert shared.error(f"SELECT * FROM OPENJSON({document}, 'strict $.x')") == 13611
    assert shared.error("SELECT * FROM OPENJSON('[1, 2')") == 13609


def test_a_shape_converts_and_matches_names_by_case(shared):
    shape = "id int, at datetime2(0), name nvarchar(9) '$.who.name', paid bit, who nvarchar(9)"
    assert shared(f"DECLARE @j nvarchar(max) = {ORDERS} SELECT * FROM OPENJSON(@j, '$.orders') WITH ({shape})") == [
        (1, "2024-03-05T10:00:00", "Zoë", True, None),
        (2, None, None, None, None),
    ]
    assert shared("SELECT * FROM OPENJSON('[\"\", null]') WITH (v varchar(9) '$')") == [("",), (None,)]
    assert shared.error('SELECT * FROM OPENJSON(\'{"n": "x"}\') WITH (n int)') == 245


def test_nested_documents_of_a_table_are_shredded(db):
    db(f"CREATE TABLE Inbox (body nvarchar(max) CHECK (ISJSON(body) = 1)) INSERT Inbox VALUES ({ORDERS}), (NULL)")
    assert db.error("INSERT Inbox VALUES ('{')") == 547
    assert db("""SELECT o.id, l.n FROM Inbox
        CROSS APPLY OPENJSON(body, '$.orders') WITH (id int, lines nvarchar(max) AS JSON) o
        OUTER APPLY OPENJSON(o.lines) WITH (n int) l ORDER BY 1, 2""") == [(1, 2), (1, 3), (2, None)]
