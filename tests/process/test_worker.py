import contextlib
import sys
import time
from pathlib import Path

import pytest

from gate.process.worker import PoolClosed, Worker, WorkerDied, WorkerPool


@pytest.fixture
def start(tmp_path):
    workers = []

    def started(code):
        workers.append(Worker([sys.executable, "-uSc", code], tmp_path, {}))
        return workers[-1]

    yield started
    for worker in workers:
        worker.close()


def test_large_messages_pass_both_ways_and_other_lines_are_logging(start):
    worker = start("import sys; print('hello'); print([1]); sys.stdout.write(input())")
    message = {"text": "é" * 500_000}
    worker.send(message, 60)
    assert worker.receive(60) == message
    assert worker.take_stderr() == "hello\n[1]\n"


def test_a_worker_that_never_reads_cannot_block_the_gate(start):
    with pytest.raises(TimeoutError):
        start("import time; time.sleep(600)").send({"text": "x" * 1_000_000}, 0.05)


def test_an_exit_is_reported_with_its_code_and_stderr(start):
    worker = start("import sys; sys.exit('no config')")
    with pytest.raises(WorkerDied, match="exited with 1"):
        worker.receive(60)
    assert "no config" in worker.take_stderr()


def test_an_endless_line_is_refused(start):
    with pytest.raises(WorkerDied, match="over the limit"):
        start("while True: print('x' * 2**20, end='')").receive(120)


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="it finds processes in /proc")
def test_a_grandchild_neither_hides_a_death_nor_outlives_the_worker(start):
    worker = start(
        "import json, os, time\n"
        "print(json.dumps({'pid': pid})) if (pid := os.fork()) else time.sleep(600)"
    )
    grandchild = Path(f"/proc/{worker.receive(60)['pid']}/cwd")
    with pytest.raises(WorkerDied, match="exited with 0"):
        worker.receive(60)
    assert grandchild.exists()
    worker.kill()
    while grandchild.exists():
        time.sleep(0.01)


@pytest.fixture
def pool(tmp_path):
    argv = [sys.executable, "-Sc", "input()"]
    with contextlib.closing(WorkerPool(lambda: Worker(argv, tmp_path, {}))) as workers:
        yield workers


def test_a_pool_reuses_a_worker_until_a_block_raises(pool):
    with pool.lend() as first:
        pass
    with pytest.raises(KeyError), pool.lend() as second:
        raise KeyError
    assert second is first
    assert not first.alive


def test_an_idle_worker_that_is_not_ready_is_replaced(pool):
    with pool.lend() as first:
        pass
    second = pool.acquire(lambda new: new, lambda idle: None)
    pool.release(second, healthy=True)
    assert second.alive
    assert not first.alive


def test_a_new_worker_that_is_never_ready_is_killed(pool):
    started = []

    def await_start(worker):
        started.append(worker)
        raise TimeoutError

    with pytest.raises(TimeoutError):
        pool.acquire(await_start, lambda idle: idle)
    assert not started[0].alive


def test_closing_a_pool_kills_lent_workers_and_starts_no_more(pool):
    with pool.lend() as worker:
        pool.close()
        with pytest.raises(WorkerDied, match="signal 9"):
            worker.receive(60)
    with pytest.raises(PoolClosed), pool.lend():
        pass


def test_a_worker_that_writes_and_never_reads_cannot_fill_the_memory(start):
    with pytest.raises(WorkerDied, match="without reading"):
        start("while True: print('x' * 2**20)").send({"text": "x" * 1_000_000}, 120)
