"""Every command and format, on a small core and on a large application's, in each kind of packing, warm and cold."""
import os
import subprocess

from common import ROOT, WORK, core_of, finish, heading, j9triage, java_home, jdmpview, row, seconds, show_time, speedup


def application_core():
    folder = WORK / "workbench"
    if not list(folder.glob("core*")):
        folder.mkdir(parents=True, exist_ok=True)
        sources = sorted((ROOT / "fixtures/scenarios/java/demo").glob("*.java"))
        subprocess.run([java_home() / "bin/java", "-Xshareclasses:none", "-Xdump:jit:none",
                        ROOT / "test/bench/Workbench.java", *sources], cwd=folder, capture_output=True)
    return sorted(folder.glob("core*"))[0]


def both(work, make_command, **options):
    row(work, " and ".join(show_time(seconds(make_command(core), **options)) for core in CORES))


def packed(core, suffix, command):
    path = WORK / f"{core.parent.name}{suffix}"
    if not path.exists():
        subprocess.run(command.format(core=core.name, to=path), shell=True, check=True, cwd=core.parent)
    return path


CORES = core_of("jni-null", "jni-null"), application_core()
counts = [len(subprocess.check_output(j9triage("classes", core)).splitlines()) for core in CORES]
heading(f"Each command, with about {round(counts[0], -2):,} classes and about {round(counts[1], -3):,}")
for form in "text", "json", "markdown", "junit", "sarif", "html":
    both(f"`triage --format {form}`", lambda core: j9triage(core, "--format", form))
for command in "threads", "classes", "trace", "heap histogram", "heap check", "heap suspects":
    for form in "text", "json":
        both(f"`{command} --format {form}`", lambda core: j9triage(*command.split(), core, "--format", form), runs=5)
both("`layout export`", lambda core: j9triage("layout", "export", core))
both("`shell -c '!gpinfo'`", lambda core: j9triage("shell", core, "-c", "!gpinfo"))
for command in "heap export", "shrink":
    output = WORK / "output"
    both(f"`{command}`", lambda core: j9triage(*command.split(), core, "--output", output), runs=3, warmup=0,
         prepare=f"rm -f {output}")
    output.unlink()

heading("The large application, beside jdmpview")
large = CORES[1]
for ours, theirs in ((["triage"], ["!gpinfo", "!threads stack"]), (["threads"], ["info thread *", "deadlock"]),
                     (["shell", "-c", "!gpinfo"], ["!gpinfo"])):
    speedup(f"`{' '.join(ours)}`", seconds(j9triage(*ours, large)),
            seconds(jdmpview(large, *theirs), runs=3, warmup=0), "jdmpview", 100)
for name, rival in ("histogram", "info class"), ("check", "!gccheck"):
    speedup(f"`heap {name}`", seconds(j9triage("heap", name, large)), seconds(jdmpview(large, rival), runs=3, warmup=0),
            rival)

heading("The verdict on packed and uncached cores, small and large")
PACKINGS = [(".zst", "zstd -q {core} -o {to}", "zstd -dc"), (".lz4", "lz4 -q {core} {to}", "lz4 -dc"),
            (".tar.gz", "tar -czf {to} {core}", "gzip -dc"), (".zip", "zip -q {to} {core}", "unzip -p")]
for suffix, pack, unpack in PACKINGS:
    files = [packed(core, suffix, pack) for core in CORES]
    times = [(seconds(j9triage(path), runs=3, warmup=1),
              seconds([*unpack.split(), path], runs=3, warmup=0, output="null")) for path in files]
    row(f"`{suffix}`", " and ".join(f"{show_time(ours)} (`{unpack}` {show_time(floor)})" for ours, floor in times),
        "1.5 times", all(ours <= 1.5 * floor for ours, floor in times))
os.sync()
row("Not in the page cache", " and ".join(
    show_time(seconds(j9triage(core), runs=5, warmup=0, prepare=f"dd if={core} iflag=nocache count=0"))
    for core in CORES))
finish()
