"""`trace` against the JDK's traceformat, on a Snap file and on a trace of about a million entries."""
import subprocess

from common import WORK, core_of, finish, heading, j9triage, java_home, seconds, speedup


def compare(work, path, runs):
    ours = seconds(j9triage("trace", path, "--jdk", java_home(), "--include-sensitive"), runs=runs, warmup=1)
    theirs = seconds([java_home() / "bin/traceformat", path, WORK / "traceformat.txt"], runs=2, warmup=0)
    (WORK / "traceformat.txt").unlink()
    speedup(work, ours, theirs, "traceformat")


def long_trace():
    path, source = WORK / "long.trc", WORK / "Empty.java"
    if not path.exists():
        source.write_text("class Empty { public static void main(String[] arguments) {} }\n")
        subprocess.run([java_home() / "bin/java", "-Xshareclasses:none",
                        f"-Xtrace:maximal=all{{level3}},output={path}", source], check=True)
    return path


heading("Trace")
compare("A crash's Snap file", next(core_of("jni-null", "jni-null").parent.glob("Snap*")), runs=20)
compare(f"A trace of {long_trace().stat().st_size / 1e6:.0f} MB", long_trace(), runs=3)
finish()
