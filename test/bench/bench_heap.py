"""The heap commands on 4 and 40 million objects and on heaps of other shapes, beside jdmpview."""
import json
import shlex
import subprocess

from common import WORK, finish, heading, j9triage, jdmpview, private_megabytes, row, seconds, show_time, speedup
from heap_dumps import get_big_heap, get_shape

TARGETS = ("histogram", "info class", 400), ("check", "!gccheck", 100), ("suspects", "info class", 8)
OUTPUT, COPY = WORK / "heap.hprof", WORK / "heap.hprof.copy"


def export_times(core):
    """Ours, and that of copying the file that it writes. A virtual machine may stall either on fresh pages."""
    ours = seconds(j9triage("heap", "export", core, "--output", OUTPUT), runs=9, warmup=1,
                   prepare=shlex.join(["rm", "-f", str(OUTPUT)]))
    copy = seconds(["cp", "--reflink=never", OUTPUT, COPY], runs=9, warmup=1,
                   prepare=shlex.join(["rm", "-f", str(COPY)]))
    OUTPUT.unlink()
    COPY.unlink()
    return ours, copy


def measure(title, core, has_targets=False):
    """The targets are for 40 million objects: on fewer, the start of either program weighs more. Gives our times."""
    histogram = json.loads(subprocess.check_output(j9triage("heap", "histogram", core, "--format", "json")))
    count = histogram["total"]["instances"]
    heading(f"Heap: {title}, {count / 1e6:.1f} million objects")
    times = {name: seconds(j9triage("heap", name, core), runs=runs, warmup=1)
             for name, runs in (("histogram", 10), ("check", 3), ("suspects", 3))}
    theirs = {command: seconds(jdmpview(core, command, heap="8g"), runs=1, warmup=0)
              for command in ("info class", "!gccheck")}
    for name, rival, least in TARGETS:
        speedup(f"heap {name}", times[name], theirs[rival], rival, least if has_targets else 0)
    megabytes = private_megabytes(j9triage("heap", "histogram", core))
    row("heap histogram, private memory", f"{megabytes:.1f} MB", "under 50 MB", megabytes < 50)
    times["export"], copy = export_times(core)
    ratio = times["export"] / copy
    row("heap export", f"{show_time(times['export'])}; cp {show_time(copy)}; {ratio:.1f} times as long",
        "at most 4 times" if has_targets else "", not has_targets or ratio <= 4)
    return times


for policy, suffix in ("gencon", ""), ("balanced", "-balanced"):
    option = f"-Xgcpolicy:{policy}"
    few = measure(policy, get_big_heap(f"big-4m{suffix}", 2_000_000, "-Xmx400m", option))
    large = get_big_heap(f"big-40m{suffix}", 20_000_000, "-Xmx3g", option)
    many = measure(policy, large, has_targets=True)
    for work in many:
        growth = many[work] / few[work]
        row(f"heap {work}, from 4 to 40 million", f"{growth:.1f} times as long", "at most 15 times", growth <= 15)
    measure(f"maps, {policy}", get_shape(f"maps-40m{suffix}", "maps", 8_000_000, option), has_targets=True)
measure("linked lists, gencon", get_shape("chain-40m", "chain", 26_700_000), has_targets=True)
finish()
