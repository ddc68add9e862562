import ctypes
import os
import sys
import time

import pytest

from gridcheck.engine.pool import Pool, Workers
from gridcheck.engine.worker import Limits, Lost


def descend(depth):
    return depth and 1 + sum(map(descend, [depth - 1]))  # through C, so that it uses the real stack


def work(job):
    match job:
        case "crash":
            ctypes.string_at(0)
        case "spin":
            sum(range(10**12))
        case "block":
            time.sleep(60)
        case "raise":
            raise KeyError("odd")
        case "hoard":
            return len(bytearray(8 << 30))
        case "deep":
            return descend(15_000)
        case "endless":
            return descend(-1)
    return os.getpid()


def run(jobs, files=None, count=1, **limits):
    with Pool(work, Workers(count, Limits(**limits))) as pool:
        return pool.map("", jobs, files or [""] * len(jobs))


@pytest.mark.parametrize(
    ("job", "limits", "reason", "died"),
    [
        ("crash", {}, "crashed (Segmentation fault", True),
        ("spin", {"seconds": 0.3}, "time limit of 0.3 s", True),
        ("block", {"seconds": 0.1}, "time limit of 1 s", True),
        ("raise", {}, "KeyError: 'odd'", False),
        ("endless", {}, "nests deeper than the limit", False),
        pytest.param(
            *("hoard", {}, "memory limit of 4096 MiB", True),
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit"),
        ),
    ],
)
def test_a_failure_costs_one_job(job, limits, reason, died):
    before, lost, after = run(["a", job, "b"], **limits)
    assert isinstance(lost, Lost)
    assert reason in lost.reason
    assert lost.died == died == (before != after)
    assert isinstance(after, int)


def test_workers_can_recurse_deeply():
    assert run(["deep"]) == [15_000]


def test_a_file_returns_to_its_worker_and_none_outlives_the_pool():
    with Pool(work, Workers(2)) as pool:
        first, second = pool.map("", [1, 2], ["a", "b"])
        assert first != second
        assert pool.map("", [1, 2], ["b", "a"]) == [second, first]
        assert pool.map("", [1], ["b"]) == [second]
    for pid in (first, second):
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
