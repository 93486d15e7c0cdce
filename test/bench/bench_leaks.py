"""`heap suspects` on 40 million objects in five shapes, from a core and from a PHD file.

With MAT_HOME, the directory of Eclipse MAT's ParseHeapDump.sh, MAT parses our export and builds its dominator tree.
SHAPES selects among the shapes. "huge" has 400 million objects, and needs 14 GB of memory and 12 GB of disk.
"""
import json
import os
import pathlib
import shutil
import subprocess

from common import WORK, finish, heading, j9triage, private_megabytes, row, seconds, show_time, speedup
from heap_dumps import get_big_heap, get_shape

SHAPES = {
    "graph": lambda: get_big_heap("big-40m", 20_000_000, "-Xmx3g"),
    "maps": lambda: get_shape("maps-40m", "maps", 8_000_000),
    "chain": lambda: get_shape("chain-40m", "chain", 26_700_000),
    "orders": lambda: get_shape("orders-40m", "orders", 950_000),
    "network": lambda: get_shape("network-40m", "network", 10_000_000),
}


def time_mat(core):
    directory = WORK / "mat"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    subprocess.run(j9triage("heap", "export", core, "--output", directory / "heap.hprof"), check=True,
                   capture_output=True)
    duration = seconds([pathlib.Path(os.environ["MAT_HOME"]) / "ParseHeapDump.sh", directory / "heap.hprof"], runs=1,
                       warmup=0)
    shutil.rmtree(directory)
    return duration


def measure(name, core, runs=9):
    histogram = json.loads(subprocess.check_output(j9triage("heap", "histogram", core, "--format", "json")))
    count = histogram["total"]["instances"]
    heading(f"Leak suspects: {name}, {count / 1e6:.1f} million objects")
    duration = seconds(j9triage("heap", "suspects", core), runs=runs, warmup=1)
    size = private_megabytes(j9triage("heap", "suspects", core)) * 1e6 / count
    row("heap suspects", show_time(duration))
    row("heap suspects, private memory", f"{size:.1f} bytes per object", "at most 16", size <= 16)
    for phd in core.parent.glob("*.phd"):
        phd_duration = seconds(j9triage("heap", "suspects", phd), runs=runs, warmup=1)
        row("heap suspects, from a PHD file", f"{show_time(phd_duration)}; {phd_duration / duration:.1f} times as long",
            "at most 2 times", phd_duration <= 2 * duration)
    return duration


for shape in os.environ.get("SHAPES", " ".join(SHAPES)).split():
    if shape == "huge":
        small = seconds(j9triage("heap", "suspects", SHAPES["chain"]()), runs=9, warmup=1)
        large = get_shape("chain-400m", "chain", 267_000_000, "-Xmx8g", "-Xgcpolicy:optthruput", has_phd=False)
        growth = measure("chain", large, runs=1) / small
        row("from 40 to 400 million objects", f"{growth:.1f} times as long", "at most 12 times", growth <= 12)
        continue
    ours = measure(shape, SHAPES[shape]())
    if "MAT_HOME" in os.environ:
        speedup("heap suspects, beside MAT", ours, time_mat(SHAPES[shape]()), "MAT", 60)
finish()
