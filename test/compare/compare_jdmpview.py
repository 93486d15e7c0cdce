"""Runs the same commands in the shell and in jdmpview, and fails on any difference that differences.py does not name.

usage: compare_jdmpview.py PROGRAM JAVA_HOME CORE FOLDER
The commands, both transcripts and the differences are left in FOLDER. They hold the core's secrets.
"""
import collections
import difflib
import json
import os
import pathlib
import random
import re
import subprocess
import sys

from differences import DIFFERENCES, reconcile

SAMPLED_CLASSES = 60
SAMPLED_OBJECTS = 120
PLAIN = ["!gpinfo", "!coreinfo", "!findvm", "!threads", "!threads flags", "!vthreads", "!nativememinfo",
         "!dumpallregions", "!classloaderssummary", "!classloaderssummary segs", "!classforname *",
         "!romclassforname java/util/*", "!methodforname java/lang/Th*.*", "!findinstances java/lang/Thread",
         "!monitors system all", "!snapformat", "info heap *", "info class", "info mmap", "info proc", "deadlock",
         "info thread *", "!threads | grep -i MAIN | tokens 2,4"]


def ask(program, core, commands):
    """Each command's output from the shell, and its error if it failed."""
    done = subprocess.run([program, "shell", core, "--format", "json"], input="\n".join(commands).encode(),
                          capture_output=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr.decode())
    return {answer["command"]: answer["output"] + (answer["error"] or "")
            for answer in json.loads(done.stdout)["commands"]}


def choose_commands(program, core):
    """Addresses differ from core to core, so the shell's own answers supply them."""
    def found(pattern, *commands):
        return list(dict.fromkeys(re.findall(pattern, "\n".join(ask(program, core, commands).values()), re.M)))

    def some(items, count):
        return random.Random(1).sample(items, min(count, len(items)))

    vm = found(r"0x\w+", "!findvm")[0]
    threads = found(r"!stack (0x\w+)", "!threads")
    classes = found(r"^!j9class (\w+) named ([^\[\n]+/[^\[\n]+)$", "!classforname *")
    copies = collections.Counter(name for _, name in classes)
    classes = some([(address, name) for address, name in classes if copies[name] == 1], SAMPLED_CLASSES)
    statics = [f"!j9statics {address}" for address, _ in classes]
    objects = found(r"!j9object (0x0*[1-9A-F]\w*)$", *statics)
    objects += found(r"= !fj9object (0x\w\w+)", *(f"!j9object {item}" for item in objects))
    objects = some(found(r"^(?:!J9\w*Object|J9VMJavaLangString at) (\w+)", *(
        f"!{'j9' if len(item) == 18 else 'fj9'}object {item}" for item in objects)), SAMPLED_OBJECTS)
    roots = [f"!j9javavm {vm}", f"!j9vmthread {threads[0]}", f"!j9class {classes[0][0]}"]
    structs = dict(found(r"\* \w+ = (!(?!j9x|j9object)\w+) (0x0*[1-9A-F]\w*)", *roots))
    commands = PLAIN + roots + statics + [f"{name} {address}" for name, address in structs.items()]
    commands += [f"{name} {thread}" for thread in threads for name in ("!stack", "!stackslots")]
    commands += [f"{name} {address}" for address in found(r"^!continuationstack (\w+)", "!vthreads")[:5]
                 for name in ("!continuationstack", "!continuationstackslots")]
    for address, name in classes:
        commands += [f"{command} {address}" for command in ("!j9class", "!j9classshape", "!j9vtables")]
        commands += [f"!dumpromclass name:{name}"]
    commands += [f"info class {name}" for _, name in classes[:5]]
    commands += [f"{name} {item}" for item in objects for name in ("!j9object", "x/j")]
    commands += [f"whatis {item}" for item in objects[:3]]
    slots = "!threads stackslots"
    commands += [f"{name} {method}" for method in found(r"Method: .* !j9method (\w+)", slots)[:30]
                 for name in ("!j9method", "!bytecodes")]
    commands += [f"!jitmetadatafrompc {pc}" for pc in found(r"JIT frame: bp = \w+, pc = (\w+)", slots)[:5]]
    locked = found(r"^Object monitor for !j9object (\w+)", "!monitors objects")
    commands += [f"!monitors object {item}" for item in locked[:3]]
    commands += [f"!j9x {vm}", f"!j9x {vm},40,4", f"!j9x {vm},20,1,8", f"hexdump {vm} 40", "+", "-", f"x/4gx {vm}",
                 f"x/8bd {vm}", "find J9VMRAS,,,,32,1"]
    return list(dict.fromkeys(commands))


def ask_jdmpview(java_home, core, commands, folder):
    (folder / "commands.txt").write_text("\n".join(commands) + "\n")
    with open(folder / "jdmpview.txt", "wb") as transcript:
        subprocess.run([java_home / "bin/jdmpview", "-J-Dstdout.encoding=UTF-8", "-core", core, "-cmdfile",
                        folder / "commands.txt"], stdout=transcript, stderr=subprocess.DEVNULL, check=True)
    text = (folder / "jdmpview.txt").read_bytes().decode(errors="replace")
    answers, end = {}, len(text)
    for command in reversed(commands):
        start = text.rindex(f"> {command}\n", 0, end)
        answers[command], end = text[start + len(command) + 3:end], start
    return answers


def lines_of(text):
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def main(program, java_home, core, folder):
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    os.environ["JAVA_HOME"] = str(java_home)
    commands = choose_commands(program, core)
    ours, theirs = ask(program, core, commands), ask_jdmpview(java_home, core, commands, folder)
    (folder / "shell.txt").write_text("".join(f"> {command}\n{ours[command]}" for command in commands))
    used, report, identical, unequal, printed, compared = collections.Counter(), [], 0, 0, 0, 0
    for command in commands:
        mine, other = lines_of(ours[command]), lines_of(theirs[command])
        identical += mine == other
        printed += len(other)
        mine, other, names = reconcile(command, mine, other)
        used.update(names)
        compared += len(other)
        unequal += mine != other
        report += difflib.unified_diff(other, mine, f"jdmpview {command}", f"shell {command}", n=1, lineterm="")
    (folder / "differences.txt").write_text("".join(line + "\n" for line in report))
    print(f"{len(commands)} commands, {compared} of jdmpview's {printed} lines compared: {identical} identical, "
          f"{len(commands) - identical - unequal} with documented differences, {unequal} with others")
    print(", ".join(f"{name} {used[name]}" for name in dict.fromkeys(rule.name for rule in DIFFERENCES) if used[name]))
    return f"see {folder / 'differences.txt'}" if unequal else 0


if __name__ == "__main__":
    sys.exit(main(*map(pathlib.Path, sys.argv[1:])) if len(sys.argv) == 5 else __doc__)
