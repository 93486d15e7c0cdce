#!/usr/bin/env python3
"""compare_threads.py J9TRIAGE JAVA_HOME: `threads` against the javacore of the same JVM, frame by frame."""
import json
import pathlib
import re
import subprocess
import sys
import tempfile

from crowd import take_dumps

SETTINGS = [[], ["-Xjit:count=0,optlevel=cold"], ["-Xgcpolicy:balanced", "-Xnocompressedrefs"], ["-Xint"],
            ["-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0"]]
FRAME = re.compile(r"4XESTACKTRACE\s+at (.+?)\.([^.(]+)\((?:[^:()]+\.java:(\d+))?")
LOCK = re.compile(r"5XESTACKTRACE\s+\(entered lock: .*@0x0*([0-9A-F]+)")


def read_javacore(path):
    threads, current = {}, None
    for line in path.read_text(errors="replace").splitlines():
        if match := re.match(r'3XMTHREADINFO\s+".*J9VMThread:0x0*([0-9A-F]+)', line):
            current = threads["0x" + match[1].lower()] = {"frames": [], "locks": set()}
        elif match := FRAME.match(line):
            current["frames"].append((match[1], match[2], int(match[3]) if match[3] else None))
        elif match := LOCK.match(line):
            current["locks"].add("0x" + match[1].lower())
    return threads


def unfolded(stack):
    frames, index = [], 0
    while index < len(stack):
        cycle = stack[index].get("cycle", {"length": 1, "repeats": 1})
        frames += [(f["class"], f["method"], f["line"]) for f in stack[index:][:cycle["length"]]] * cycle["repeats"]
        index += cycle["length"]
    return frames


def differences(report, javacore):
    mounted = {thread["carrier"]: thread for thread in report["threads"] if thread["carrier"]}
    for thread in report["threads"]:
        running = mounted.get(thread["name"], thread)
        theirs = javacore.get(thread["address"])
        if not thread["stack_complete"]:
            yield f"{thread['name']}: its stack is incomplete"
        # The JVM lets threads run between the core and the javacore.
        if not theirs or not theirs["frames"] or running["state"] == "runnable":
            continue
        frames = unfolded(running["java_stack"])
        if frames != theirs["frames"]:
            yield f"{thread['name']}: {[pair for pair in zip(frames, theirs['frames']) if pair[0] != pair[1]][:1]}"
        locks = {lock["lock"].split("@")[-1] for lock in running["holds"] if lock["kind"] == "monitor"}
        if not theirs["locks"] <= locks:
            yield f"{thread['name']}: holds {locks}, not {theirs['locks']}"


def planted_facts(report):
    """What Crowd.java arranges, and no javacore shows."""
    by_name = {thread["name"]: thread for thread in report["threads"]}
    cycles = [{step["thread"] for step in deadlock["steps"]} for deadlock in report["deadlocks"]]
    facts = {
        "the deadlock of class initializers": cycles == [{"hen", "egg"}],
        "the owner of an array's monitor": by_name["array-blocked"]["waits_for"]["owner"] == "array-owner",
        "a lock that nobody waits for":
            [lock["kind"] for lock in by_name["unwanted-owner"]["holds"]] == ["synchronizer"],
        "the pinned virtual thread": "pinned" in by_name and by_name["pinned"]["carrier"],
        "the other virtual thread": "unmounted" in by_name and by_name["unmounted"]["java_stack"],
    }
    return [f"missing: {fact}" for fact, holds in facts.items() if not holds]


def main(program, java_home):
    failures = frames = 0
    for options in SETTINGS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = pathlib.Path(scratch)
            cores = take_dumps(pathlib.Path(java_home), folder, 5, 3, *options)
            for core, javacore in zip(cores, sorted(folder.glob("javacore*"))):
                report = json.loads(subprocess.check_output([program, "threads", core, "--format", "json"]))
                threads = read_javacore(javacore)
                frames += sum(len(thread["frames"]) for thread in threads.values())
                for problem in [*differences(report, threads), *planted_facts(report)]:
                    print(f"FAIL {' '.join(options)}: {problem}")
                    failures += 1
    print(f"{frames} frames compared, {failures} differences")
    return 1 if failures or not frames else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
