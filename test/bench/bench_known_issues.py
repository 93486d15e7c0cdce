"""What the index of known issues adds to a verdict, and how long an import takes."""
import json
import pathlib
import random
import statistics
import subprocess
import tempfile
import time

from common import PROGRAM, ROOT, finish, heading, j9triage, row, show_time

ISSUE_COUNT = 20000
RUN_COUNT = 21
CRASHES = ["gc-null-class-object", "glibc-heap-abort", "jit-assertion", "jit-vpic-masked-eyecatcher",
           "jvmti-stale-jmethodid", "vm-in-native-assertion"]
FILES = [f"Component{number}.cpp" for number in range(200)]


def create_name(generator):
    return "".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=12))


def create_log(number, is_uniform):
    """In a uniform tracker every issue has the same source file and callers, so that each one is a candidate."""
    generator = random.Random(number)
    if number % 2:
        file = FILES[0] if is_uniform else generator.choice(FILES)
        return (f"Assertion failed at /build/openj9/runtime/compiler/{file}:{generator.randrange(9000)}: "
                f"{create_name(generator)} != NULL\nVMState: 0x000501ff\n"
                f"\tnode {create_name(generator)} has no child\n")
    callers = [f"caller{depth}" if is_uniform else create_name(generator) for depth in range(9)]
    frames = "".join(f"TR_Optimization::{name}+0x10 (0x00007F000000{depth}000 [libj9jit29.so+0x{depth}000])\n"
                     for depth, name in enumerate([create_name(generator), *callers]))
    return ("Unhandled exception\nType=Segmentation error vmState=0x000501ff\nModule=/jdk/lib/default/libj9jit29.so\n"
            "Target=2_90_20250121_916 (Linux 5.15.0)\nCPU=amd64 (4 logical CPUs) (0x3e45b9000 RAM)\n"
            f"----------- Stack Backtrace -----------\n{frames}---------------------------------------\n")


def measure_matching(*paths):
    """The median CPU time. The difference of two verdicts' times would be lost in their noise."""
    command = [PROGRAM.with_name("known-issues-time"), *paths]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(RUN_COUNT))


def measure_built_in_index(directory):
    logs = [ROOT / "fixtures/crashes" / name / "console.log" for name in CRASHES]
    shared = directory / "swalk.log"
    shared.write_text("*** Invalid JIT return address 0000000000000000 in 0000000000030C10\n\n"
                      "08:52:38.707 0x30900 j9vm.249 * ** ASSERTION FAILED ** at swalk.c:1565: ((0 ))\n")
    for label, added in [(f"the slowest of {len(logs)} real crash logs", max(map(measure_matching, logs))),
                         ("the assertion that most issues share", measure_matching(shared))]:
        row(f"added to a verdict by the built-in index: {label}", show_time(added), "2 ms", added <= 0.002)


def measure_import(directory, is_uniform):
    label = "all alike" if is_uniform else "varied"
    issues, index = directory / "issues.json", directory / "index.jsonl"
    issues.write_text(json.dumps([
        {"url": f"https://tracker.example/issues/{number}", "title": f"Crash in the nightly build, run {number}",
         "state": "OPEN", "createdAt": "2025-03-01T10:00:00Z", "body": create_log(number, is_uniform),
         "comments": [{"body": "This happened again."}]} for number in range(ISSUE_COUNT)]))
    start = time.monotonic()
    index.write_bytes(subprocess.check_output(j9triage("known-issues", "import", issues)))
    row(f"import of {ISSUE_COUNT:,} crash reports, {label}", show_time(time.monotonic() - start))
    for kind, number in ("signal", 1000), ("assertion", 1001):
        log = directory / "console.log"
        log.write_text(create_log(number, is_uniform))
        added = measure_matching(log, index)
        row(f"added to a verdict by that index ({index.stat().st_size / 1e6:.1f} MB): {kind}", show_time(added),
            "20 ms", added <= 0.02)


heading("Known issues")
with tempfile.TemporaryDirectory() as name:
    measure_built_in_index(pathlib.Path(name))
    for is_uniform in False, True:
        measure_import(pathlib.Path(name), is_uniform)
finish()
