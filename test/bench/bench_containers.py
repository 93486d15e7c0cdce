"""Every command through each container of cores, and triage through each export of logs, at two sizes.

The figures are CPU time, beside a tool that only decodes the same file.
"""
import base64
import csv
import html
import json
import os
import pathlib
import random
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile

import common

sys.path.insert(0, str(common.ROOT / "test/cli"))
import jvm_text  # noqa: E402

COMMANDS = ["triage", "threads", "classes", "trace", "heap histogram", "shell -c 'info class'", "shrink -o /dev/null"]
# The file, how to write it from `core`, and the peer.
CONTAINERS = [
    ("core.zst", "zstd -qk core", "zstd -dc core.zst"),
    ("core.tgz", "tar -c core | gzip -1 >core.tgz", "gzip -dc core.tgz"),
    ("core.zip", "zip -q1 core.zip core", "unzip -p core.zip"),
    ("core.7z", "7zz a -mx=1 core.7z core", "7zz e -so core.7z"),
    ("core.crash", None, "tail -n +3 core.crash | base64 -di | gzip -dc"),
]
WORDS = "request completed failed Error <timeout> user \"session\" state, value INFO org.example.Order".split()


def measure_cpu_seconds(command, directory):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, shell=True, cwd=directory, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def print_row(work, command, peer_seconds, directories):
    seconds = [measure_cpu_seconds(f"{common.PROGRAM} {command}", directory) for directory in directories]
    print(f"| {work} |", " | ".join(map(common.show_time, seconds + peer_seconds)), "|", flush=True)


def write_apport_report(directory):
    with subprocess.Popen(["gzip", "-1c", directory / "core"], stdout=subprocess.PIPE) as gzip:
        with (directory / "core.crash").open("wb") as report:
            report.write(b"ProblemType: Crash\nCoreDump: base64\n")
            while block := gzip.stdout.read(3 << 18):
                report.write(b" " + base64.b64encode(block) + b"\n")


def measure_cores(directories):
    """The large core is real. The small one is synthetic, with every tenth MiB of the large one appended."""
    small, large = (directory / "core" for directory in directories)
    shutil.copyfile(common.core_of("bad-receiver", "bad-receiver"), large)
    subprocess.run([common.PROGRAM.with_name("make-core"), "leak", small], check=True)
    with large.open("rb") as source, small.open("ab") as target:
        while block := source.read(10 << 20):
            target.write(block[:1 << 20])
    for name, writer, peer in CONTAINERS:
        for directory in directories:
            if writer:
                measure_cpu_seconds(writer, directory)
            else:
                write_apport_report(directory)
        peer_seconds = [measure_cpu_seconds(peer, directory) for directory in directories]
        for command in COMMANDS:
            print_row(f"{command.split(' -')[0]} {name}", f"{command} {name}", peer_seconds, directories)
    for directory, count in zip(directories, (3, 30)):
        with tarfile.open(directory / "many.tar", "w") as archive:
            for index in range(count):
                archive.add(small, f"{index}/core")
        measure_cpu_seconds("zstd -q1 --rm many.tar", directory)
    peer_seconds = [measure_cpu_seconds("zstd -dc many.tar.zst", directory) for directory in directories]
    print_row("triage, 3 and 30 cores in a tar.zst", "many.tar.zst", peer_seconds, directories)


def write_exports(directory, block_count):
    generator = random.Random(1)
    lines = [" ".join(generator.choices(WORDS, k=generator.randint(4, 16))) for _ in range(20000)]
    lines = lines * block_count + jvm_text.crash().splitlines()
    escaped = html.escape("\n".join(lines))
    with (directory / "log.csv").open("w") as output:
        csv.writer(output).writerows([("time", "message"), *(("13:46:19", line) for line in lines)])
    records = [json.dumps({"time": "13:46:19", "message": line}) for line in lines]
    (directory / "log.jsonl").write_text("\n".join(records))
    (directory / "log.json").write_text(f"[{','.join(records)}]")
    (directory / "message.json").write_text(json.dumps({"message": "\n".join(lines)}))
    (directory / "log.xml").write_text(f"<testsuite><system-err>{escaped}</system-err></testsuite>")
    (directory / "log.html").write_text(f"<html><pre>{escaped}</pre></html>")


def measure_exports(directories):
    for directory, block_count in zip(directories, (5, 50)):
        write_exports(directory, block_count)
    read_csv = f"{sys.executable} -c 'import csv, sys; all(csv.reader(open(sys.argv[1])))'"
    for name, peer in {
        "log.csv": read_csv, "log.jsonl": "jq empty", "log.json": "jq empty", "message.json": "jq empty",
        "log.xml": "xmllint --huge --sax --noout", "log.html": "xmllint --html --huge --sax --noout",
    }.items():
        peer_seconds = [measure_cpu_seconds(f"{peer} {name}", directory) for directory in directories]
        megabytes = os.path.getsize(directories[1] / name) / 1e6
        print_row(f"triage {name}, {megabytes:.0f} MB", name, peer_seconds, directories)


print("\n### Containers\n\n| Work | Small | Ten times | Peer, small | Peer, ten times |\n|---|---|---|---|---|")
common.WORK.mkdir(parents=True, exist_ok=True)
with tempfile.TemporaryDirectory(dir=common.WORK) as first, tempfile.TemporaryDirectory(dir=common.WORK) as second:
    for part in sys.argv[1:] or ["exports", "cores"]:
        {"exports": measure_exports, "cores": measure_cores}[part]([pathlib.Path(first), pathlib.Path(second)])
