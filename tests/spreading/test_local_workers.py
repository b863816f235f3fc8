"""The command, with worker processes of its own and PostgreSQL."""

import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

from tests.spreading.support import file_loop, read_file, sql
from tests.support.running import command
from tests.support.stock_tasks import stock_task

# It kills the worker that started it, the first time only.
KILL = "import os; os.path.exists('killed') or (open('killed', 'w').close(), os.kill(os.getppid(), 9))"


@pytest.fixture
def words(package, run, postgres_database):
    sql(postgres_database, "CREATE TABLE t (n int)")
    options = ["--conn", f"Db={postgres_database}", "--map-path", rf"C:\Data={run.folder}", "--spread", "Each"]
    return lambda *more: ["exec", package.save(run.folder / "P.dtsx"), *options, *more]


@pytest.fixture
def deadly(package, run):
    """Once it has loaded file 5, its worker dies."""
    loop = file_loop(package, run.folder, 30)
    flow, rows = read_file(package, loop)
    rows.to_table(package.oledb(), "t")
    kill = stock_task(loop, "ExecuteProcess", Executable=sys.executable, Arguments=f'-c "{KILL}"')
    flow.then(kill, EvalOp=3, Expression='RIGHT(@File, 7) == "005.csv"')


def test_a_lost_workers_items_are_named_and_never_run_again(deadly, words, run, postgres_database):
    result = command(*words("--workers", 2), cwd=run.folder)
    assert result.returncode == 1, result.output
    unknown = set(map(int, re.findall(r"(\d+)\.csv", re.search("the outcome is unknown for .*", result.output)[0])))
    loaded = sql(postgres_database)
    assert 5 in unknown and 5 in loaded
    assert len(loaded) == len(set(loaded))
    assert set(loaded) | unknown == set(range(1, 31))
    assert postgres_database.split(":")[2].split("@")[0] not in result.output


def test_they_run_again_when_asked(deadly, words, run, postgres_database):
    result = command(*words("--workers", 1, "--rerun-lost"), cwd=run.folder)
    assert result.returncode == 0, result.output
    assert r"item 5 (C:\Data\in\005.csv). It runs again." in result.output
    loaded = sql(postgres_database)
    assert (set(loaded), loaded.count(5)) == (set(range(1, 31)), 2)


def test_the_users_dask_configuration_ends_no_local_worker(package, run):
    pause = stock_task(package, "ExecuteProcess", "Pause", Executable="sleep", Arguments="2")
    stock_task(pause.then(file_loop(package, run.folder, 1)), "ExecuteProcess", Executable="sleep", Arguments="2")
    limits = {
        f"DASK_DISTRIBUTED__{each}": "500ms" for each in ("SCHEDULER__IDLE_TIMEOUT", "WORKER__LIFETIME__DURATION")
    }
    options = ["--map-path", rf"C:\Data={run.folder}", "--spread", "Each", "--workers", 1]
    result = command("exec", package.save(run.folder / "P.dtsx"), *options, env=os.environ | limits)
    assert result.returncode == 0, result.output


def test_ctrl_c_rolls_back_and_leaves_no_process_and_nothing_listens_outside(package, words, run, postgres_database):
    db, whole = package.oledb(), file_loop(package, run.folder, 3).sequence("Whole", TransactionOption=2)
    whole.sql("Insert", db, "INSERT INTO t VALUES (1)").then(whole.sql("Wait", db, "WAITFOR DELAY '01:00:00'"))
    line = [sys.executable, "-m", "dtsxpy", *words("--workers", "1")]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            assert any("100% complete" in each for each in process.stdout)
            workers = [each for each in psutil.Process(process.pid).children() if "worker" in each.cmdline()[-1]]
            sockets = [each for owner in (psutil.Process(process.pid), *workers) for each in owner.net_connections()]
            os.killpg(process.pid, signal.SIGINT)
            assert process.wait(120) == 3
        finally:
            process.kill()
        output = process.stdout.read()
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert r"Interrupted: item 1 (C:\Data\in\001.csv). Not started: all from item 2" in output
    assert len(workers) == 1 and not workers[0].is_running()
    assert sql(postgres_database) == []
