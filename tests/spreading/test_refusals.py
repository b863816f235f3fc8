import pytest

from dtsxpy.errors import DtsError
from dtsxpy.values.types import BOOL, I4, OBJECT
from tests.spreading.support import file_loop, number_of, read_file, sql
from tests.support.control_xml import parameter, probe, query
from tests.support.package_xml import PackageXml

SERVER = {"Db": "postgresql://db.invalid/x"}


@pytest.fixture
def loop(package, run):
    package.variable("Total", "i4", 0)
    return file_loop(package, run.folder, 6)


@pytest.fixture
def refusal(run):
    """The reason, which must come before any task has run and with no cluster."""

    def reason(package, **options):
        probe(package, "First", lambda context: pytest.fail("It ran."))
        with pytest.raises(DtsError) as caught:
            run(package, spread=["Each"], **options)
        assert caught.value.exit_code == 5
        return str(caught.value)

    return reason


def test_a_running_total(package, loop, refusal):
    loop.expression_task("Add", "@Total = @Total + 1")
    assert "'Add' reads User::Total as 'Add' left it in the pass before" in refusal(package)


def test_a_total_in_the_loops_own_scope(package, loop, refusal):
    loop.variable("Seen", "i4", 0)
    loop.variable("Next", "i4", 1, expression="@Seen + 1")
    loop.expression_task("Add", "@Seen = @Next")
    assert "reads User::Seen" in refusal(package)


def test_a_value_read_before_it_is_set(package, loop, refusal):
    db = package.oledb()
    use = parameter(loop.sql("Use", db, "DELETE FROM t WHERE n = ?"), 0, "User::Total", 3)
    use.then(query(loop, db, "SELECT 1", "SingleRow", {0: "User::Total"}))
    assert "'Use' reads User::Total as 'Query' left it" in refusal(package, connections=SERVER)


def test_an_outer_handler_that_counts(package, loop, refusal):
    probe(loop, "Work")
    package.handler("OnError").expression_task("Count", "@Total = @Total + 1")
    assert "'Count' reads User::Total" in refusal(package)


@pytest.mark.parametrize("overwrite", [True, False])
def test_one_file(package, loop, refusal, overwrite):
    read_file(package, loop)[1].to_file(package.flat_file("Out", r"C:\Data\all.csv", {"n": "i4"}), Overwrite=overwrite)
    assert r"in every pass 'Load' writes C:\Data\all.csv" in refusal(package)


def test_a_shared_transaction(run, refusal):
    package = PackageXml(TransactionOption=2)
    file_loop(package, run.folder, 1).sql("Insert", package.oledb(), "INSERT INTO t VALUES (1)")
    assert "it would share the transaction of 'Package'" in refusal(package, connections=SERVER)


def test_a_transaction_for_each_item_is_independent(package, loop, spread, postgres_database):
    sql(postgres_database, "CREATE TABLE t (n int)")
    _, rows = read_file(package, loop.sequence("Whole", TransactionOption=2))
    rows.to_table(package.oledb(), "t")
    spread(package, connections={"Db": postgres_database})
    assert sql(postgres_database) == [1, 2, 3, 4, 5, 6]


def test_a_retained_connection(package, loop, refusal):
    loop.sql("Insert", package.oledb(Retain="True"), "INSERT INTO #t VALUES (1)")
    assert "'Insert' uses 'Db', whose one session is kept" in refusal(package, connections=SERVER)


def test_the_embedded_database(package, loop, refusal):
    read_file(package, loop)[1].to_table(package.oledb(), "t")
    assert "'Load' uses 'Db' on the embedded database" in refusal(package)


def test_the_embedded_database_reached_by_code(package, loop, spread):
    package.oledb()
    probe(loop, "Connect", lambda context: context.session("Db").__enter__())
    assert "cannot use 'Db' on the embedded database" in spread(package, fails=True).errors


def test_a_total_kept_by_code(package, loop, spread):
    def add(context):
        total = context.scope.variable("Total")
        total.assign(total.value + 1, I4)

    probe(loop, "Add", add)
    finished = spread(package, fails=True, workers=1)
    assert r"item 1 (C:\Data\in\001.csv) reads User::Total before setting it" in finished.errors
    assert (finished["Total"], finished.instance.run.refused) == (0, True)


def test_a_value_that_only_some_items_set(package, loop, spread):
    used = []

    def work(context):
        if number_of(context) == 1:
            context.scope.variable("Total").assign(5, I4)
        used.append(context.scope.variable("Total").value)

    probe(loop, "Work", work)
    assert "reads User::Total before setting it, and item 1 sets it" in spread(package, fails=True, workers=1).errors
    assert used == [5]


def test_a_value_that_a_later_pass_might_have_inherited_is_never_used(package, loop, spread):
    used = []
    begin, read = probe(loop, "Begin"), probe(loop, "Use", lambda c: used.append(c.scope.variable("Total").value))
    is_third = 'RIGHT(@File, 7) == "003.csv"'
    begin.then(loop.expression_task("Set", "@Total = 5"), EvalOp=1, Expression=is_third).then(read, LogicalAnd=None)
    begin.then(read, EvalOp=1, Expression=f"!({is_third})", LogicalAnd=None)
    assert "reads User::Total before setting it, and 'Set' may set it" in spread(package, fails=True).errors
    assert 0 not in used


def test_a_handler_above_may_set_a_value_before_the_loop(package, loop, spread):
    used, handler = [], package.handler("OnPreExecute")
    is_package = "@[System::SourceName] == @[System::PackageName]"
    probe(handler, "Ask").then(handler.expression_task("Open", "@Total = 7"), EvalOp=1, Expression=is_package)
    probe(loop, "Use", lambda context: used.append(context.scope.variable("Total").value))
    spread(package)
    assert used == [7] * 6


def _append(context):
    context.scope.variable("List").value.append(1)


def _redirect(context):
    context.node.instance.connection("Out").properties.set("ConnectionString", "other.txt")


def _compute(context):
    context.scope.variable("Total").expression = "1"


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (_append, "reads User::List before setting it"),
        (_redirect, "it changes the connection 'Out'"),
        (_compute, "it changes the expression of User::Total"),
    ],
)
def test_changes_that_set_no_variable(package, loop, spread, change, says):
    package.variable("List", "object")
    package.connection("FILE", "Out", "out.txt")
    probe(package, "Fill", lambda context: context.scope.variable("List").assign([], OBJECT)).then(loop)
    probe(loop, "Change", change).then(probe(loop, "Load", lambda context: pytest.fail("It ran.")))
    finished = spread(package, fails=True)
    assert says in finished.errors
    assert finished.instance.run.refused


def test_a_handler_that_runs_only_when_a_value_differs_from_the_last_pass(package, loop, spread):
    package.variable("Group", "wstr", RaiseChangedEvent="True")
    probe(package.handler("OnVariableValueChanged"), "Start a group")
    loop.expression_task("Set", "@Group = LEFT(@File, 12)")
    assert "reads User::Group before setting it" in spread(package, fails=True).errors


def test_propagate_that_one_pass_turns_off_for_the_rest(package, loop, spread):
    def hold_back(context):
        if number_of(context) == 1:
            context.scope.variable("System::Propagate").assign(False, BOOL)

    probe(probe(loop, "Work", lambda context: context.warn("Odd.")).handler("OnWarning"), "Decide", hold_back)
    assert "reads System::Propagate before setting it" in spread(package, fails=True).errors


def test_paths_that_turn_out_to_be_one(package, loop, run, spread):
    target = package.flat_file("Out", r"C:\Data\o.csv", {"n": "i4"})
    target.express("ConnectionString", 'LEFT(@File, 13) + ".out"')
    read_file(package, loop)[1].to_file(target, Overwrite=False)
    assert f"both write {run.folder.resolve() / 'in' / '00.out'}" in spread(package, fails=True).errors
    assert all(len(each.read_text().split()) == 2 for each in run.folder.glob("in/*.out"))


def test_an_object_that_cannot_travel_matters_only_if_it_is_read(package, loop, spread):
    package.variable("Held", "object")
    probe(package, "Hold", lambda context: context.scope.variable("Held").assign(lambda: 0, OBJECT)).then(loop)
    probe(loop, "Read", lambda context: number_of(context) == 6 and context.scope.variable("Held").value)
    finished = spread(package, fails=True, workers=1)
    assert finished.errors.startswith("User::Held holds an object that cannot pass")
    assert "stopped after 5 item(s)" in finished.warnings
