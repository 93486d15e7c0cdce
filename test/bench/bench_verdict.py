"""The verdict, beside jdmpview's !gpinfo and !threads stack."""
import subprocess

from common import (WORK, core_of, finish, heading, j9triage, jdmpview, private_megabytes, row, seconds, show_time,
                    speedup)

CRASHES = "bad-receiver", "hooked-park", "stale-method-id", "callback-recursion", "jni-null"

heading("The verdict")
for scenario in CRASHES:
    core = core_of(scenario, scenario)
    theirs = seconds(jdmpview(core, "!gpinfo", "!threads stack"), runs=3, warmup=1)
    speedup(f"{scenario}, unpacked", seconds(j9triage(core), runs=50), theirs, "jdmpview", 100)
    memory = max(private_megabytes(j9triage(core)) for _ in range(10))
    row(f"{scenario}, private memory", f"{memory:.1f} MB", "40 MB", memory < 40)
    packed = WORK / f"{scenario}.zst"
    if not packed.exists():
        subprocess.run(["zstd", "-q", core, "-o", packed], check=True)
    ours, floor = seconds(j9triage(packed), runs=10), seconds(["zstd", "-dc", packed], runs=10, output="null")
    row(f"{scenario}, zstd", f"{show_time(ours)}; `zstd -dc` {show_time(floor)}; {ours / floor:.2f} times as long",
        "1.5 times", ours / floor <= 1.5)

# This JVM has virtual threads and has not failed, so the verdict walks its heap for the unmounted ones.
core = core_of("big-40m", "big-heap", "-Xmx3g", "-Dnodes=20000000")
verdict, walk = seconds(j9triage(core), runs=10), seconds(j9triage("heap", "histogram", core), runs=10)
row("40 million objects, with virtual threads", f"{show_time(verdict)}; `heap histogram` {show_time(walk)}",
    "1.5 times", verdict <= 1.5 * walk)
finish()
