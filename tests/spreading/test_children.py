import threading

import pytest

from dtsxpy.errors import DtsError, PackageError
from dtsxpy.model.package import Result
from dtsxpy.values.types import I4
from tests.support.control_xml import call, probe, raising
from tests.support.package_xml import PackageXml
from tests.support.projects import write_project_parameters


def child_that(name, work):
    child = PackageXml(name)
    probe(child, f"Work of {name}", work)
    return child


def writer(name):
    child = PackageXml(name)
    target = child.flat_file("Out", r"C:\Data\out.csv", {"n": "i4"})
    child.data_flow(f"Write {name}").rows({"n": "i4"}, [(1,)]).to_file(target, Overwrite=False)
    return child


def test_children_run_side_by_side_and_constraints_hold(package, run, spread):
    both, order = threading.Barrier(2, timeout=60), []

    def meet(context):
        both.wait()
        order.append(context.scope.variable("Batch").value)

    package.variable("Batch", "i4", 0)
    last = call(package, package, child_that("C", lambda context: order.append("last")), run.folder)
    begin = package.expression_task("Begin", "@Batch = 3")
    for name in "AB":
        begin.then(call(package, package, child_that(name, meet), run.folder)).then(last)
    finished = spread(package, spread=["Package"])
    assert order == [3, 3, "last"]
    assert [each.called.root.result for each in finished.instance.root.children if each.called] == [Result.SUCCESS] * 3


def test_a_failed_child_takes_the_failure_path(package, run, spread):
    taken = []
    failing = call(package, package, child_that("A", raising(PackageError("No rows."))), run.folder)
    failing.then(probe(package, "Clean up", lambda context: taken.append("failure")), Value=1)
    failing.then(probe(package, "Go on", lambda context: taken.append("success")))
    finished = spread(package, spread=["Run A"], fails=True)
    assert (finished.errors, taken, finished.instance.root.error_count) == ("No rows.", ["failure"], 1)


def test_a_child_still_runs_after_its_handler_has_failed(package, run, spread):
    ran = []
    task = call(package, package, child_that("A", ran.append), run.folder)
    is_the_call = lambda context: context.scope.variable("System::SourceName").value == "Run A"  # noqa: E731
    probe(
        task.handler("OnPreExecute"), "Fail", lambda context: is_the_call(context) and context.report(DtsError("No."))
    )
    run(package, fails=True)
    spread(package, spread=["Package"], fails=True)
    assert len(ran) == 2


def test_a_child_may_not_set_its_parents_variable(package, run, spread):
    package.variable("Total", "i4", 0)
    child = PackageXml("A")
    child.expression_task("Add", "@Total = 1")
    call(package, package, child, run.folder)
    with pytest.raises(DtsError, match="'Add' sets the parent's variable User::Total"):
        spread(package, spread=["Package"])


def test_nor_in_a_way_that_only_the_run_shows(package, run, spread):
    package.variable("Total", "i4", 0)
    call(package, package, child_that("A", lambda context: context.scope.variable("Total").assign(1, I4)), run.folder)
    finished = spread(package, spread=["Package"], fails=True)
    assert "it sets the parent's variable User::Total" in finished.errors
    assert (finished["Total"], finished.instance.run.refused) == (0, True)


def test_a_child_takes_a_project_parameter_that_the_user_set(package, run, spread):
    seen = []
    write_project_parameters(run.folder, Region="design")
    child = child_that("A", lambda context: seen.append(context.scope.variable("$Project::Region").value))
    call(package, package, child, run.folder)
    spread(package, spread=["Package"], parameters={"Region": "north"})
    assert seen == ["north"]


def test_children_may_not_count_in_their_parents_handler(package, run, spread):
    handler = package.handler("OnWarning")
    handler.variable("Seen", "i4", 0)
    handler.expression_task("Count", "@Seen = @Seen + 1")
    call(package, package, child_that("A", lambda context: context.warn("Odd.")), run.folder)
    assert "reads User::Seen before setting it" in spread(package, spread=["Package"], fails=True).errors


def test_children_may_share_a_file_only_in_turn(package, run, spread):
    first, second = (call(package, package, writer(name), run.folder) for name in "AB")
    with pytest.raises(DtsError, match=r"'Run A' cannot be spread: it and 'Run B' both write C:\\Data\\out.csv"):
        spread(package, spread=["Package"])
    first.then(second)
    spread(package, spread=["Package"])
    assert (run.folder / "out.csv").read_text().split() == ["n", "1", "1"]
