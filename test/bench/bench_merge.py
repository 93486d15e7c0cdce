"""Grouping, matching against a baseline and rendering take time in proportion to the number of incidents."""
import json
import subprocess
import tempfile

from common import ROOT, finish, heading, j9triage, private_megabytes, row, seconds, show_time


def incident(number):
    """Every second one is a bug of its own, and all share one function and one Java method: the worst case."""
    offset = hex(0x1000 + number % 2 * number)
    place = {"module": "libcodec.so", "module_offset": offset}
    return {"sources": [{"path": f"job-{number}/core", "kind": "core"}],
            "vm": {"libraries": [{"name": "libcodec.so", "build_id": "aa"}]},
            "failure": {"kind": "signal", "signal": "SIGSEGV", **place,
                        "native_stack": [{**place, "symbol": "decode", "trust": "cfi"}] * 20,
                        "java_stack": [{"class": "demo/Codec", "method": "decode", "mode": "native"}] * 20}}


def merge_time(count, form):
    with tempfile.NamedTemporaryFile("w") as saved:
        json.dump({"schema_version": 1, "incidents": [incident(number) for number in range(count)]}, saved)
        saved.flush()
        return seconds(j9triage("merge", saved.name, "--baseline", saved.name, "--format", form), runs=3, warmup=0)


heading("merge, with a baseline of the same size")
for name in "text", "json", "markdown", "junit", "sarif", "html":
    few, many = merge_time(1000, name), merge_time(10000, name)
    row(f"{name}: 1,000 and 10,000 incidents", f"{show_time(few)} and {show_time(many)}; {many / few:.1f} times",
        "at most 15 times", many / few <= 15)

heading("A baseline of 20,000 real incidents")
crash = ROOT / "fixtures/crashes/gc-null-class-object"
examples = json.loads(subprocess.run(j9triage(ROOT / "fixtures/cores", "--format", "json"), check=True,
                                     capture_output=True).stdout)["incidents"]
with tempfile.NamedTemporaryFile("w") as baseline:
    incidents = [examples[index % len(examples)] for index in range(20000)]
    json.dump({"schema_version": 1, "incidents": [{**item, "failure": {**item["failure"], "module_offset": hex(index)}}
                                                  for index, item in enumerate(incidents)]}, baseline, indent=2)
    baseline.flush()
    command = j9triage(crash, "--baseline", baseline.name)
    elapsed, megabytes = seconds(command, runs=3, warmup=0), private_megabytes(command)
    row(f"{baseline.tell() / 1e6:.0f} MB of JSON", f"{show_time(elapsed)}, {megabytes:.0f} MB", "200 MB",
        megabytes <= 200)
finish()
