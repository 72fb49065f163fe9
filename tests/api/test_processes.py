"""Many groups go to worker processes, and give what one thread gives."""

import os
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

import geopandas
import numpy as np
import psutil
import pytest
import rasterio
import shapely

import levelset_geo as lg
from levelset_geo.core import work
from levelset_geo.processes import running
from levelset_geo.study.rasters.geotiff import write_rasters

ANIMALS, FIXES = 10, 60
MANY = work.FEW_CORES + 1  # so that the caller takes no item
IDS, TIMES = np.repeat(np.arange(ANIMALS), FIXES), np.tile(np.arange(FIXES), ANIMALS).astype("datetime64[D]")
XY = np.random.default_rng(0).normal(0, 500, (len(IDS), 2)) + 700 * IDS[:, None] + (500_000, 5_000_000)


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(work, "TRIAL", 0)
    monkeypatch.setattr(work, "WORTH_PROCESSES", -1)


def process_of(_):
    return os.getpid()


def workers_left():
    return [each for each in psutil.Process().children() if "popen_loky" in " ".join(each.cmdline())]


def test_items_go_to_processes_which_end_with_the_block():
    threads = set(threading.enumerate())
    with running(workers=MANY):
        assert os.getpid() not in work.distributed(process_of, range(work.FEWEST_FOR_PROCESSES))
        assert workers_left()
    assert not workers_left()
    assert set(threading.enumerate()) <= threads


def test_on_few_cores_the_caller_is_one_of_the_workers():
    with running(workers=2):
        assert work.distributed(abs, range(0, -200, -1)) == list(range(200))
        first, *_, last = work.distributed(process_of, range(200))
        assert ([first], last) == ([each.pid for each in workers_left()], os.getpid())


def test_an_error_in_a_worker_stops_the_caller_too():
    with pytest.raises(TypeError), running(workers=2):
        work.distributed(time.sleep, ["never", *[0.1] * 100_000])


def test_waiting_work_is_done_once_and_in_order_whoever_takes_it():
    done = []
    with work.meanwhile(lambda: done.append("first")), work.meanwhile(lambda: done.append("second")):
        work.distributed(abs, [1], beside=work.waiting_work())
        assert done == ["first", "second"]
        with work.meanwhile(lambda: done.append("third")):
            assert len(done) == 2
    assert done == ["first", "second", "third"]


@pytest.mark.parametrize("context", [lambda: running(workers=1), lambda: work.working(workers=2)])
def test_one_worker_and_the_plugins_way_start_none(context):
    with context():
        assert set(work.distributed(process_of, range(work.FEWEST_FOR_PROCESSES))) == {os.getpid()}


def test_a_program_that_embeds_python_is_not_started_again(monkeypatch):
    monkeypatch.setattr(sys, "executable", "qgis-bin.exe")
    with running(workers=2):
        assert set(work.distributed(process_of, range(work.FEWEST_FOR_PROCESSES))) == {os.getpid()}


@pytest.mark.filterwarnings("error")
def test_cancelling_stops_the_workers():
    def progress(_):
        if workers_left():
            raise lg.Cancelled

    with pytest.raises(lg.Cancelled), running(progress, MANY):
        work.distributed(time.sleep, [3600] * 100)
    assert not workers_left()


def test_workers_of_an_outer_block_end_with_the_work_that_failed_and_start_again_for_more():
    def fail():
        raise lg.Cancelled

    with running(workers=MANY):  # as in the command, where it outlasts the clearing of half-written files
        with pytest.raises(lg.Cancelled), running():
            work.distributed(time.sleep, [3600] * 100, beside=fail)
        assert not workers_left()
        assert os.getpid() not in work.distributed(process_of, range(work.FEWEST_FOR_PROCESSES))
    assert not workers_left()


def test_a_worker_that_dies_is_an_error_that_says_what_to_do():
    with pytest.raises(MemoryError, match="fewer workers"), running(workers=MANY):
        work.distributed(os._exit, [1] * work.FEWEST_FOR_PROCESSES)


def test_the_failure_of_another_pool_is_not_put_down_to_memory():
    def fail():
        raise BrokenExecutor

    with pytest.raises(BrokenExecutor), running(workers=2):
        work.distributed(abs, range(work.FEWEST_FOR_PROCESSES), beside=fail)


def test_workers_print_no_warnings(capfd):
    with running(workers=MANY):
        work.distributed(warnings.warn, ["overflow"] * work.FEWEST_FOR_PROCESSES)
    assert capfd.readouterr().err == ""


def test_a_habitat_layer_in_memory_is_not_copied_to_processes():
    ranges = lg.home_range(XY, id=IDS, crs=32632, method="mcp", workers=2)
    layer = geopandas.GeoDataFrame({"cover": ["wood"]}, geometry=[shapely.box(4e5, 4e6, 6e5, 6e6)], crs=32632)
    with work.working(workers=2, processes=lambda: pytest.fail("Processes were started.")):
        assert set(ranges.habitat(layer)["area_pct"]) == {100}


def test_work_beside_the_rasters_does_not_change_what_is_being_sent(tmp_path):
    ranges, sent = lg.home_range(XY, id=IDS, time=TIMES, crs=32632, workers=1).study.ranges, []

    class Recording(ThreadPoolExecutor):
        def submit(self, task, item):
            sent.append(item[0].range_.estimate)
            return super().submit(dict, density=None)

    def beside():
        assert all(range_.estimate.observed for range_ in ranges)

    with Recording() as pool, work.working(workers=MANY, processes=lambda: pool), work.meanwhile(beside):
        write_rasters(ranges, {"density": tmp_path}, print)
    assert ["observed" in vars(estimate) for estimate in sent] == [False] * ANIMALS


def test_a_script_needs_no_guard_round_its_work(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from levelset_geo.core import work\nfrom levelset_geo.processes import running\n"
        "work.TRIAL, work.WORTH_PROCESSES = 0, -1\n"
        "with running(workers=2):\n    print(sum(work.distributed(abs, range(10))))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("45\n", "")


@pytest.mark.skipif(os.name == "nt", reason="it asks whether a process is a zombie")
def test_workers_end_when_their_caller_is_killed():
    code = (
        "import os, time; from levelset_geo import processes\n"
        "with processes._pool(1) as pool:\n"
        "    print(pool.submit(os.getpid).result(), flush=True); pool.submit(time.sleep, 3600).result()"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        caller.kill()
        caller.communicate(timeout=120)  # the worker holds the other end until it is gone
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


def test_a_containers_quota_limits_the_cores_unless_the_user_gives_more(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # loky takes the least of this and the quota
    with running():
        assert work.thread_count() == 1
    with running(workers=3), running():
        assert work.thread_count() == 3


def test_no_library_of_linear_algebra_starts_threads_in_a_worker(monkeypatch):
    names = [f"{each}_NUM_THREADS" for each in ("OPENBLAS", "MKL", "OMP")] + ["VECLIB_MAXIMUM_THREADS"]
    for name in names:
        monkeypatch.setenv(name, "4")
    with running(workers=MANY):
        assert set(work.distributed(os.getenv, 2 * names)) == {"1"}


def test_workers_are_stopped_quietly_where_there_are_no_other_programs():
    code = "from levelset_geo import processes\nwith processes._pool(2) as pool: pool.submit(int).result()"
    bare = os.environ | ({"PATH": ""} if os.name == "posix" else {})
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=bare)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_ctrl_c_does_not_reach_workers_that_are_still_starting():
    code = """
import os, signal, time
from levelset_geo import processes
signal.signal(signal.SIGINT, lambda *_: None)
with processes._pool(2) as pool:
    answer = pool.submit(abs, -7)
    while not answer.done():
        os.killpg(0, signal.SIGINT)
        time.sleep(0.005)
    print(answer.result())
"""
    alone = {"start_new_session": True, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", code], **alone)
    assert (done.stdout, done.stderr) == ("7\n", "")


@pytest.mark.slow
def test_all_results_are_those_of_one_thread(tmp_path):
    cover = tmp_path / "cover.tif"
    grid = {"crs": 32632, "transform": rasterio.Affine(500, 0, 490_000, 0, -500, 5_020_000)}
    with rasterio.open(cover, "w", "GTiff", 60, 60, 1, dtype="uint8", **grid) as file:
        file.write(np.random.default_rng(0).integers(4, size=(60, 60), dtype="uint8"), 1)
    for workers in (1, 2):
        ranges = lg.home_range(XY, id=IDS, time=TIMES, crs=32632, workers=workers)
        ranges.save(tmp_path / str(workers), overlap=True, habitat=cover, report=True, workers=workers)
    compared = [path for path in (tmp_path / "1").rglob("*") if path.suffix in (".csv", ".tif", ".html")]
    assert len(compared) > ANIMALS + 5
    for path in compared:
        assert path.read_bytes() == (tmp_path / "2" / path.relative_to(tmp_path / "1")).read_bytes(), path
