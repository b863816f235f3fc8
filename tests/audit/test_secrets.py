"""Secrets that neither a name nor a keyword gives away."""

import pytest

from dtsxpy.audit.diff import differences
from dtsxpy.audit.inspection import Request, inspect
from dtsxpy.runtime.options import RunOptions
from tests.audit.support import inspected, model, script_task
from tests.support.package_xml import PackageXml, add


def values(package, folder):
    return {each.name: each.value for each in inspected(package, folder).variables}


@pytest.mark.parametrize(
    "code",
    [
        'Get(string.Format("ftp://{0}:{1}@host/{2}", Dts.Variables["l"].Value, Dts.Variables["p"].Value, name));',
        'var c = new NetworkCredential(Dts.Variables["l"].Value.ToString(), (string) Dts.Variables["User::p"].Value);',
        'Dim password As String = Dts.Variables("p").Value',
        'text = "User=" + Variables.l + ";Pwd=" + Variables.p;',
    ],
)
def test_a_script_uses_it_as_a_password(package, tmp_path, code):
    package.variable("l", "wstr", "reader")
    package.variable("p", "wstr", "abc")
    script_task(package, "S", code)
    assert values(package, tmp_path) == {"User::l": "reader", "User::p": "***"}


@pytest.mark.parametrize(
    ("name", "expression"), [("ConnectionString", '"Uid=" + @l + ";Pwd=" + @[User::p]'), ("Password", "@p")]
)
def test_an_expression_uses_it_as_a_password(package, tmp_path, name, expression):
    package.variable("l", "wstr", "reader")
    package.variable("p", "wstr", "abc")
    package.oledb().express(name, expression)
    assert values(package, tmp_path) == {"User::l": "reader", "User::p": "***"}


def test_it_looks_random(package, tmp_path):
    package.variable("a", "wstr", "x7Qk2mZp9R")
    package.variable("b", "wstr", "AdventureWorksDW2019")
    assert values(package, tmp_path) == {"User::a": "***", "User::b": "AdventureWorksDW2019"}


def with_vendors_task(number):
    package = PackageXml()
    task = package.executable("Vendor.Upload", "Upload")
    settings = add(task.data, "Settings")
    add(settings, "Licence", text=f"marked{number}", Sensitive="1")
    add(settings, "Seed", text=f"planted{number}", Sensitive="1", Type="text")
    task.express("Password", f'"first{number}" + "second"')
    package.variable("Token", "wstr", "", f'"third{number}" + "fourth"')
    return package


def test_what_the_file_marks_as_sensitive_and_the_pieces_of_a_secret_are_hidden(tmp_path):
    changes = differences(model(with_vendors_task(1)), model(with_vendors_task(2)))
    shown = repr((changes, inspected(with_vendors_task(1), tmp_path)))
    assert len(changes) == 4
    assert not [word for word in ("marked", "planted", "first", "third") if word + "1" in shown]


def test_a_given_secret_is_hidden_when_the_audit_fails(package, tmp_path, monkeypatch):
    monkeypatch.setattr("dtsxpy.audit.inspection.needs_of", lambda _: int("given-value"))
    request = Request(RunOptions(secrets=["given-value"]))
    [finding] = inspect(str(package.save(tmp_path / "a.dtsx")), request).findings
    assert finding.message.endswith("'***'")
