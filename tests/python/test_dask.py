"""A real cluster of worker processes on loopback."""

import os
import signal

import numpy as np
import odesmith
import pytest
from distributed import Client, LocalCluster, wait
from harness import EXAMPLES


class LosesAWorker:
    """Submits to the client, and ends one of its workers in the middle of the tasks."""

    def __init__(self, client):
        self.client = client
        self.futures = []

    def submit(self, *task):
        self.futures.append(self.client.submit(*task))
        if len(self.futures) == 32:
            wait(self.futures[:8])
            holder = self.client.who_has(self.futures[:1])[self.futures[0].key][0]
            self.ended = self.client.run(os.getpid)[holder]
            os.kill(self.ended, signal.SIGKILL)
        return self.futures[-1]


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


class Keeps:
    """Dask remembers a task while its future lives. The table's file is gone before any runs."""

    def __init__(self, client, table):
        self.client, self.table, self.futures = client, table, []

    def submit(self, *task):
        self.table.unlink(missing_ok=True)
        self.futures.append(self.client.submit(*task))
        return self.futures[-1]


def test_a_rewritten_table_gives_fresh_results(client, tmp_path):
    model = odesmith.Model("input u\nx' = k * u\nx(0) = 0\nk = 1")
    executor = Keeps(client, tmp_path / "feed.csv")
    for level in (1, 2, 3):
        executor.table.write_text(f"t,u\n0,{level}\n1,{level}\n")
        runs = model.sweep(executor.table, vary={"k": [1, 10]}, at=1, executor=executor)
        assert runs["x"][:, 0] == pytest.approx([level, 10 * level])


def test_a_lost_worker_changes_no_number(client):
    model = odesmith.load(EXAMPLES / "robertson.ode")
    options = {"vary": {"k1": "lognormal(0.04,1)"}, "runs": 5000, "at": [1, 1e3, 1e5], "seed": 4}
    fitted = odesmith.load(EXAMPLES / "theophylline.ode")
    fit = {"data": EXAMPLES / "theophylline.csv", "estimate": "ka,ke,V", "starts": 6}
    executor = LosesAWorker(client)
    spread = model.sweep(executor=executor, **options)
    assert executor.ended not in (os.getpid(), *client.run(os.getpid).values())
    assert fitted.fit(executor=client, **fit).parameters == fitted.fit(**fit).parameters
    local = model.sweep(**options)
    assert np.array_equal(spread.varied["k1"], local.varied["k1"])
    assert np.array_equal(spread.values, local.values)
