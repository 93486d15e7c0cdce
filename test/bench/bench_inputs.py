"""A large log, many small incidents, and a compressed core."""
import pathlib
import random
import subprocess
import sys
import tempfile

import common

sys.path.insert(0, str(common.ROOT / "test/cli"))
import jvm_text  # noqa: E402

WORDS = ("request completed failed Error Exception connection timeout user session Running test passed module address "
         "Handler state memory return value INFO WARN org.example.OrderService at in of the Assertion").split()


def write_large_log(path, words):
    generator = random.Random(1)
    block = "".join(f"[2025-10-20T16:{i % 60:02}:{i % 59:02}.{i % 1000:03}Z] "
                    f"{' '.join(generator.choices(words, k=generator.randint(4, 16)))} id={generator.getrandbits(32)}\n"
                    for i in range(50000)).encode()
    with path.open("wb") as log:
        for _ in range(10**9 // len(block)):
            log.write(block)
        log.write(jvm_text.assertion().encode())


def within(work, ours, theirs, rival, most):
    common.row(work, f"{common.show_time(ours)}; {rival} {common.show_time(theirs)}; {ours / theirs:.2f} times as long",
               f"{most} times", ours / theirs <= most)


def large_log(folder):
    log = folder / "large.log"
    # Without the last letter of its pattern to stop at, grep is as fast as reading.
    write_large_log(log, WORDS)
    within("1 GB log that holds no capital D", common.seconds(common.j9triage(log), runs=5),
           common.seconds(["grep", "-c", "ASSERTION FAILED", log], runs=5), "grep", 2)
    write_large_log(log, [*WORDS, "DEBUG"])
    within("1 GB log", common.seconds(common.j9triage(log), runs=5),
           common.seconds(["grep", "-c", "ASSERTION FAILED", log], runs=5), "grep", 2)
    subprocess.run(["zstd", "-q1", log], check=True)
    for work, feed in ("1 GB log from a pipe", f"cat {log}"), ("1 GB log in zstd", f"zstd -dc {log}.zst"):
        ours = f"{common.PROGRAM} {log}.zst" if "zstd" in feed else f"{feed} | {common.PROGRAM} -"
        within(work, common.seconds(["sh", "-c", ours], runs=3, warmup=1),
               common.seconds(["sh", "-c", f"{feed} | grep -c 'ASSERTION FAILED'"], runs=3, warmup=1), "grep", 2)
    megabytes = common.private_megabytes(common.j9triage(log))
    common.row("1 GB log, memory", f"{megabytes:.1f} MB", "20 MB", megabytes <= 20)


def small_incidents(folder, count):
    folder = folder / str(count)
    folder.mkdir()
    for pid in range(1, count + 1):
        (folder / f"{pid}.log").write_text(jvm_text.crash(pid))
        (folder / f"{pid}.txt").write_text(jvm_text.javacore(pid=pid, start=f"2020/09/13 at 12:26:40:{pid % 1000:03}"))
    return common.seconds(common.j9triage(folder, "--format", "json"), runs=5)


def compressed_core(folder):
    packed = folder / "core.zst"
    core = common.core_of("bad-receiver", "bad-receiver")
    subprocess.run(["zstd", "-q", "--long=27", core, "-o", packed], check=True)
    within("Verdict on a zstd core", common.seconds(common.j9triage(packed), runs=10),
           common.seconds(["zstd", "-dc", packed], runs=10, output="null"), "zstd", 1.5)


common.heading("Inputs")
common.WORK.mkdir(parents=True, exist_ok=True)
with tempfile.TemporaryDirectory(dir=common.WORK) as scratch:
    large_log(pathlib.Path(scratch))
    within("1,000 incidents", small_incidents(pathlib.Path(scratch), 1000), small_incidents(pathlib.Path(scratch), 100),
           "100 take", 11)
    compressed_core(pathlib.Path(scratch))
common.finish()
