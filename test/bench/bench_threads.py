"""`threads`, beside jdmpview's info thread and deadlock."""
import sys

from common import ROOT, WORK, core_of, finish, heading, j9triage, java_home, jdmpview, row, seconds, show_time, speedup


def crowd_of(idlers):
    sys.path.append(str(ROOT / "test/real"))
    from crowd import take_dumps
    folder = WORK / f"crowd-{idlers}"
    return (sorted(folder.glob("core*")) or take_dumps(java_home(), folder, idlers, 1))[0]


heading("Threads")
core = core_of("big-4m", "big-heap", "-Xmx400m", "-Dnodes=2000000")
speedup("4 million objects", seconds(j9triage("threads", core)),
        seconds(jdmpview(core, "info thread *", "deadlock"), runs=1, warmup=0), "jdmpview", 100)
for form in "text", "json":
    few, many = (seconds(j9triage("threads", crowd_of(count), "--format", form), runs=10) for count in (1000, 10000))
    row(f"1,000 and 10,000 threads, {form}", f"{show_time(few)} and {show_time(many)}", "linear", many < few * 12)
finish()
