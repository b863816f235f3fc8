"""Expected values are what the same package gives when nothing is spread."""

import pickle
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from distributed.diagnostics.plugin import SchedulerPlugin

import dtsxpy
from dtsxpy.errors import PackageError, UsageError
from dtsxpy.spreading.ledger import Ledger
from dtsxpy.values.types import I4
from tests.spreading.support import file_loop, number_of, read_file, sql
from tests.support.control_xml import call, log_provider, logging, parameter, probe, query
from tests.support.package_xml import PackageXml
from tests.support.scripts import script_task


def heard(finished):
    return Counter((each.name, each.source.definition.path, each.message) for each in finished.events)


def failing_at(*numbers):
    def work(context):
        if number_of(context) in numbers:
            raise PackageError("Bad file.")

    return work


def test_rows_events_counts_logs_and_variables_are_those_of_a_plain_run(package, run, spread, postgres_database):
    sql(postgres_database, "CREATE TABLE t (n int); CREATE TABLE audit (n int)")
    db, loop = package.oledb(), file_loop(package, run.folder, 20)
    package.variable("Rows", "i4", 0)
    package.variable("Last", "wstr")
    package.variable("Batch", "i4", 0)
    package.expression_task("Begin", "@Batch = 7").then(loop)
    flow, rows = read_file(package, loop)
    rows.count("User::Rows").to_table(db, "t")
    audit = loop.sql("Audit", db, "INSERT INTO audit VALUES (? * ?)")
    flow.then(parameter(parameter(audit, 0, "User::Rows", 3), 1, "User::Batch", 3))
    audit.then(loop.expression_task("Remember", "@Last = @File"))
    log = package.connection("FILE", "Log", r"C:\Data\log.txt")
    logging(package, [log_provider(package, "TextFile", log.name)], ["OnPostExecute", "OnInformation"])
    outcomes = []
    for runner in (run, spread):
        finished = runner(package, connections={"Db": postgres_database})
        lines = (run.folder / "log.txt").read_text("utf-16").splitlines()
        counts = [node.rows for node in finished.instance.root.walk()]
        logged = Counter(tuple(line.split(",")[:4]) for line in lines)
        outcomes.append((heard(finished), counts, logged, finished["Last"], finished["File"]))
        assert sql(postgres_database) == list(range(1, 21))
        assert sql(postgres_database, "SELECT n FROM audit") == [7] * 20
        sql(postgres_database, "TRUNCATE t, audit")
        (run.folder / "log.txt").unlink()
    assert outcomes[0] == outcomes[1]
    assert outcomes[1][3] == r"C:\Data\in\020.csv"


def test_items_run_side_by_side(package, run, spread):
    both = threading.Barrier(2, timeout=60)
    probe(file_loop(package, run.folder, 2), "Meet", lambda context: both.wait())
    spread(package)
    assert not both.broken


def test_a_failure_stops_the_loop_and_names_what_did_not_run(package, run, spread):
    probe(file_loop(package, run.folder, 9), "Work", failing_at(4))
    finished = spread(package, fails=True, workers=1)
    assert finished.errors == "Bad file."
    assert r"item 4 (C:\Data\in\004.csv) had errors" in finished.warnings
    assert r"stopped after 4 item(s). Not started: all from item 5 (C:\Data\in\005.csv) on." in finished.warnings


def test_a_failed_loop_leaves_the_failed_items_values_for_its_failure_path(package, run, spread):
    moved, later = [], threading.Event()

    def work(context):
        if number_of(context) == 3:
            later.set()
        if number_of(context) == 1 and later.wait(60):
            raise PackageError("Bad file.")

    loop = file_loop(package, run.folder, 5)
    probe(loop, "Work", work)
    loop.then(probe(package, "Move the bad file", lambda context: moved.append(number_of(context))), Value=1)
    spread(package, fails=True)
    assert moved == [1]


def test_the_items_before_a_failed_one_still_run(package, run, spread, monkeypatch):
    seen, failed, take = [], threading.Event(), Ledger.take

    def work(context):
        seen.append(number_of(context))
        if number_of(context) == 1:
            failed.wait(60)
            time.sleep(1)  # Its worker hands 2 and 3 back meanwhile.
        if number_of(context) == 4:
            failed.set()
            raise PackageError("Bad file.")

    monkeypatch.setattr(Ledger, "take", lambda self, count, last: take(self, 3, last))
    probe(file_loop(package, run.folder, 6), "Work", work)
    assert "Not started: all from item 5" in spread(package, fails=True).warnings
    assert sorted(seen) == [1, 2, 3, 4]


def test_errors_of_all_workers_count_towards_one_limit(run, spread):
    package = PackageXml(MaxErrorCount=0)
    probe(file_loop(package, run.folder, 12, MaxErrorCount=0), "Work", failing_at(1, 2, 7, 12))
    assert spread(package).instance.root.error_count == 4


def test_a_handler_sees_its_item_and_can_hold_the_error_back(package, run, spread):
    seen = []
    handler = probe(file_loop(package, run.folder, 8), "Work", failing_at(3, 6)).handler("OnError")
    handler.variable("Propagate", "bool", 0, namespace="System")
    probe(handler, "Note", lambda context: seen.append(number_of(context)))
    assert spread(package).instance.root.error_count == 0
    assert sorted(seen) == [3, 6]


def test_a_recordset_feeds_the_loop_and_reaches_the_workers(package, run, spread):
    package.variable("Rows", "object")
    package.variable("N", "i4", 0)
    seen, loop = [], package.foreach("Each", "Microsoft.ForEachADOEnumerator", ["User::N"])
    loop.enumerator.express("DataObjectVariable", '"User::Rows"')
    query(package, package.oledb(), "SELECT 5 UNION ALL SELECT 6", "Rowset", {0: "User::Rows"}).then(loop)
    read = lambda context: seen.append([context.scope.variable(name).value for name in ("N", "Rows")])  # noqa: E731
    probe(loop, "Read", read)
    spread(package)
    assert sorted((number, list(table.rows())) for number, table in seen) == [(5, [(5,), (6,)]), (6, [(5,), (6,)])]


def test_a_child_in_the_loop_reports_through_its_caller(package, run, spread):
    child = PackageXml("Child")
    probe(child, "Greet", lambda context: context.inform(f"File {number_of(context)}"))
    call(file_loop(package, run.folder, 5), package, child, run.folder)
    finished = spread(package)
    assert heard(finished) == heard(run(package))
    greeting = next(each for each in finished.events if each.message == "File 5")
    assert [each.name for each in greeting.source.lineage()] == ["Greet", "Child", "Run Child", "Each", "Package"]


def test_a_loop_in_a_child_sees_its_parents_variables(package, run, spread):
    seen, child = [], PackageXml("Child")
    probe(file_loop(child, run.folder, 3), "Read", lambda context: seen.append(context.scope.variable("Batch").value))
    package.variable("Batch", "i4", 0)
    probe(package, "Set", lambda context: context.scope.variable("Batch").assign(9, I4)).then(
        call(package, package, child, run.folder)
    )
    spread(package)
    assert seen == [9, 9, 9]


def test_each_item_may_write_a_file_of_its_own(package, run, spread):
    target = package.flat_file("Out", r"C:\Data\out.csv", {"n": "i4"}).express("ConnectionString", '@File + ".out"')
    read_file(package, file_loop(package, run.folder, 4))[1].to_file(target)
    spread(package)
    assert [each.read_text().split() for each in sorted(run.folder.glob("in/*.out"))] == [["n", n] for n in "1234"]


def test_nothing_readable_passes_through_the_scheduler(package, run, spread, cluster):
    seen = []

    class Eavesdropper(SchedulerPlugin):
        def transition(self, key, start, finish, *arguments, **details):
            if task := cluster.scheduler.tasks.get(key):
                results = [worker.data.get(key) for worker in cluster.workers.values()]
                seen.append(pickle.dumps((task.run_spec, results)))

    def leak(context):
        raise PackageError(f"Login failed with {context.connection('Db').connection_string}")

    package.oledb()
    probe(file_loop(package, run.folder, 1), "Leak", leak)
    cluster.scheduler.add_plugin(Eavesdropper(), name="eavesdropper")
    try:
        finished = spread(package, fails=True, connections={"Db": "postgresql://me:swordfish@db.invalid/x"})
    finally:
        cluster.scheduler.remove_plugin("eavesdropper")
    assert finished.errors == "Login failed with postgresql://me:***@db.invalid/x"
    assert any(b"exchange" in each for each in seen)
    assert not any(word in each for each in seen for word in (b"swordfish", b"db.invalid", b"001.csv"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spread": ["Eech"]}, "neither the package nor its children have. There are: Each."),
        ({"spread": ["Work"]}, "no Foreach loop and calls no child package"),
        ({"workers": 2}, "Name a loop or a master with --spread"),
    ],
)
def test_wrong_names(package, run, options, message):
    probe(file_loop(package, run.folder, 1), "Work")
    with pytest.raises(UsageError, match=message):
        run(package, **options)


def test_the_xml_sample_whose_variables_are_at_the_packages_scope(spread, postgres_database):
    folder = Path(__file__).parents[2] / "samples" / "xml_companies"
    settings = {"path_map": {r"C:\Companies": str(folder)}, "connections": {"Register": postgres_database}}
    spread(folder / "LoadCompanies.dtsx", spread=[r"\Package\Each XML file"], **settings)
    assert sql(postgres_database, "SELECT number FROM company ORDER BY 1") == [1001, 1002, 1003, 1004, 1005]


def test_the_api_and_its_report_of_passes(package, run, cluster):
    probe(file_loop(package, run.folder, 3), "Work", lambda context: context.inform(str(number_of(context))))
    (run.folder / "env.toml").write_text(f"spread = 'Each'\nscheduler = '{cluster.scheduler_address}'\n")
    loaded = dtsxpy.load(package.save(run.folder / "P.dtsx"), env=run.folder / "env.toml", workers=2)
    result = loaded.using(paths={r"C:\Data": run.folder}).run()
    assert sorted(each.message for each in result.events if each.name == "OnInformation") == ["1", "2", "3"]
    assert result.task("Work").runs == 3


def test_a_script_may_set_a_variable_for_its_own_pass(package, run, spread):
    seen, loop = [], file_loop(package, run.folder, 3)
    package.variable("Length", "i4", 0)
    body = 'Dts.Variables["Length"].Value = Dts.Variables["File"].Value.ToString().Length;'
    script = script_task(loop, body, read="User::File", write="User::Length")
    script.then(probe(loop, "Read", lambda context: seen.append(context.scope.variable("Length").value)))
    assert spread(package, workers=1)["Length"] == len(r"C:\Data\in\001.csv")
    assert seen == [18] * 3
