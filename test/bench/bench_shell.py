"""Scripted commands in the shell, beside the same in jdmpview."""
from common import core_of, finish, heading, j9triage, jdmpview, seconds, speedup

LISTINGS = "!threads stackslots", "!methodforname *.get*", "!dumpromclass name:java/lang/*", "info class", "!gccheck"

heading("The shell")
core = core_of("bad-receiver", "bad-receiver")
speedup("`!gpinfo`", seconds(j9triage("shell", core, "-c", "!gpinfo"), runs=100),
        seconds(jdmpview(core, "!gpinfo"), runs=5, warmup=1), "jdmpview", 100)
for command in LISTINGS:
    ours = seconds(j9triage("shell", core, "-c", command))
    theirs = seconds(jdmpview(core, command), runs=3, warmup=0)
    speedup(f"`{command}`", ours, theirs, "jdmpview")
finish()
