"""Whole commands, start-up and writing included. Wall time, so run it on a quiet machine."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import lyapscope
from tests.benchmarks.timing import report_limit, report_ratio

COMMAND = [str(Path(sys.executable).with_name("lyapscope"))]
MILLION = """name = "million"
[[sweeps]]
system = "henon"
parameters = { a = { from = 0.2, to = 1.4, count = 1000 }, b = { from = 0, to = 0.3, count = 1000 } }
iterations = 1000
trajectories = false
"""
SMALLER_MAP = """name = "smaller"
extends = "chaos-map"
[[sweeps]]
system = "lorenz"
parameters = { rho = { from = 5, to = 250, count = 100 } }
order = { from = 0.801, to = 1, count = 50 }
trajectories = false
"""
SAMPLES = """name = "{name}"
[systems.gauss]
kind = "map"
equations = {{ x = "exp(-a*x^2) + b" }}
parameters = {{ a = 6.2, b = -0.5 }}
[[sweeps]]
system = "gauss"
parameters = {{ a = {a}, b = {{ from = -0.8, to = -0.2, count = {count} }} }}
start = [0.1]
iterations = 600
[samples]
lengths = [200, 500]
noise = 0.1
[images]
size = 64
[[models]]
network = "return-map-features"
"""


def timed(*arguments):
    """Wall seconds and peak memory in GB, workers included."""
    began, peak = time.perf_counter(), 0
    workers, listed = [], began
    process = psutil.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            if time.perf_counter() - listed > 0.5:  # finding them takes milliseconds
                workers, listed = process.children(), time.perf_counter()
            peak = max(peak, sum(each.memory_info().rss for each in [process, *workers]))
        time.sleep(0.005)
    assert process.returncode == 0
    return time.perf_counter() - began, peak / 1e9


def fastest(*arguments):
    return min(timed(*arguments)[0] for _ in range(3))


def study(folder, text):
    (path := folder / f"{abs(hash(text))}.toml").write_text(text)
    return path


def small_commands(folder):
    lake = f"--lake={folder / 'small'}"
    seconds, memory = timed("run", "lorenz", "maps", lake)
    report_limit("run lorenz maps", seconds, 480, "s")
    report_limit("  its peak memory", memory, 4, "GB")
    report_limit("--help", fastest("--help"), 0.5, "s")
    report_limit("a small sql", fastest("sql", "SELECT count(*) FROM orbits", lake), 0.5, "s")
    report_limit("refresh with nothing to do", fastest("refresh", lake), 2, "s")
    np.savetxt(capture := folder / "x.csv", lyapscope.simulate("lorenz", rho=40.5, order=0.995)["x"])
    for model in ("lorenz/vit", "maps"):
        print(f"classify --model {model}: {fastest('classify', capture, '--model', model, lake):.2f} s")


def many_samples(folder):
    lake = f"--lake={folder / 'samples'}"
    text = SAMPLES.format(name="many", a="{ from = 4, to = 9, count = 100 }", count=500)
    seconds, memory = timed("run", study(folder, text), lake)
    report_limit(f"100,000 images and four heads in {seconds:.0f} s, peak memory", memory, 4, "GB")
    report_limit("  refresh with nothing to do", fastest("refresh", lake), 2, "s")


def many_studies(folder):
    lake = f"--lake={folder / 'studies'}"
    files = [study(folder, SAMPLES.format(name=f"s{n}", a=5 + n / 20, count=40)) for n in range(50)]
    print(f"50 small studies: {timed('run', *files, lake)[0]:.0f} s")
    report_limit("  a small sql", fastest("sql", "SELECT count(*) FROM orbits", lake), 0.5, "s")
    report_limit("  refresh with nothing to do", fastest("refresh", lake), 2, "s")


def million_orbits(folder):
    lake = f"--lake={folder / 'million'}"
    seconds, memory = timed("run", study(folder, MILLION), lake)
    report_limit(f"a million Henon orbits in {seconds:.0f} s, peak memory", memory, 2, "GB")
    query = "SELECT regime, avg(lambda1) FROM orbits WHERE params['a'] > 1 GROUP BY ALL"
    report_limit("  a query over them", fastest("sql", query, lake), 2, "s")
    for file_format in ("csv", "json"):
        seconds, _ = timed("sql", "FROM orbits", "--format", file_format, lake)
        print(f"  all of them as {file_format}: {seconds:.1f} s")
    report_limit("  refresh with nothing to do", fastest("refresh", lake), 2, "s")


def chaos_map(folder):
    seconds, memory = timed("run", "chaos-map", f"--lake={folder / 'map'}")
    report_limit("200 x 200 chaos map", seconds, 300, "s")
    report_limit("  its peak memory", memory, 2, "GB")
    smaller = timed("run", study(folder, SMALLER_MAP), f"--lake={folder / 'smaller'}")[1]
    print(f"  peak memory on an eighth of the grid: {smaller:.2f} GB")


def two_workers(folder):
    from distributed import LocalCluster

    seconds = []
    for count in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=count, **options) as cluster:
            where = f"--lake={folder / f'cluster{count}'}", f"--scheduler={cluster.scheduler_address}"
            seconds.append(timed("run", study(folder, SMALLER_MAP), *where)[0])
    report_ratio("two single-core dask workers", "one", *seconds, target=1.7)


if __name__ == "__main__":
    everything = small_commands, many_samples, many_studies, million_orbits, chaos_map, two_workers
    parts = {part.__name__: part for part in everything}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
