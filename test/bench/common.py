"""What the benchmarks share: the programs, real cores made on demand, and timing with hyperfine.

JAVA_HOME is an OpenJ9 JDK. Cores are kept in BENCH_DIR (build/bench), since large ones take minutes to make.
"""
import json
import os
import pathlib
import shlex
import subprocess
import sys
import tempfile
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
PROGRAM = pathlib.Path(os.environ.get("J9TRIAGE", ROOT / "build/j9triage"))
WORK = pathlib.Path(os.environ.get("BENCH_DIR", ROOT / "build/bench"))
missed = []


def java_home():
    home = pathlib.Path(os.environ.get("JAVA_HOME", "/nonexistent"))
    if not (home / "bin/jdmpview").exists():
        sys.exit("set JAVA_HOME to an OpenJ9 JDK, which has bin/jdmpview")
    return home


def core_of(name, scenario, *options):
    """The core of a scenario of fixtures/scenarios, made if the folder `name` has none yet."""
    folder = WORK / name
    if not list(folder.glob("core*")):
        subprocess.run([ROOT / "fixtures/scenarios/take-core", java_home(), scenario, folder, *options], check=True)
    return sorted(folder.glob("core*"))[0]


def j9triage(*arguments):
    return [PROGRAM, *arguments]


def jdmpview(core, *commands, heap=None):
    """The command line that runs these commands in one start of jdmpview."""
    WORK.mkdir(parents=True, exist_ok=True)
    script = WORK / ("jdmpview-" + "".join(c if c.isalnum() else "_" for c in " ".join(commands))[:80])
    script.write_text("\n".join(commands) + "\n")
    return [java_home() / "bin/jdmpview", *([f"-J-Xmx{heap}"] if heap else []), "-core", core, "-cmdfile", script]


def seconds(command, runs=20, warmup=2, prepare=None, output="pipe"):
    """The median wall time. Output goes to a pipe by default, since grep and others skip work for /dev/null."""
    with tempfile.NamedTemporaryFile() as results:
        subprocess.run(["hyperfine", "--shell=none", "--style=none", f"--output={output}", f"--runs={runs}",
                        f"--warmup={warmup}", *([f"--prepare={prepare}"] if prepare else []),
                        f"--export-json={results.name}", shlex.join(map(str, command))],
                       check=True, stderr=subprocess.DEVNULL)
        return json.load(results)["results"][0]["median"]


def private_megabytes(command):
    """The peak of anonymous and shared memory in one run, summed over its processes: mapped files do not count."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, _private_kilobytes(process.pid))
        time.sleep(0.0002)
    return peak * 1024 / 1e6


def _private_kilobytes(pid):
    try:
        lines = pathlib.Path(f"/proc/{pid}/status").read_text().splitlines()
        children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in lines if line.startswith(("RssAnon", "RssShmem")))
    return own + sum(map(_private_kilobytes, children))


def show_time(value):
    return f"{value * 1000:.1f} ms" if value < 1 else f"{value:.2f} s"


def heading(title):
    print(f"\n### {title}\n\n| Work | Result | Target |\n|---|---|---|", flush=True)


def row(work, result, target="", is_met=True):
    """One line of the table. A missed target is marked, and makes finish() fail."""
    if not is_met:
        missed.append(work)
    print(f"| {work} | {result} | {target}{'' if is_met else ' (missed)'} |", flush=True)


def speedup(work, ours, theirs, rival, least=0):
    row(work, f"{show_time(ours)}; {rival} {show_time(theirs)}; {theirs / ours:.0f} times as fast",
        f"{least} times" if least else "", theirs / ours >= least)


def finish():
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)
