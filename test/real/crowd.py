"""Runs Crowd.java on an OpenJ9 JDK."""
import pathlib
import subprocess

DUMP = "-Xdump:system+java:events=throw,filter=Crowd$DumpNow,range=1..0,request=exclusive+prepwalk"


def take_dumps(java_home, folder, idlers, dumps, *options):
    """Gives the cores, in the order in which they were taken. Each has a javacore beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    source = pathlib.Path(__file__).resolve().with_name("Crowd.java")
    subprocess.run([java_home / "bin/javac", "-g", "-d", folder, source], check=True)
    subprocess.run([java_home / "bin/java", "-Xmx256m", "-Xshareclasses:none", DUMP, *options,
                    "-cp", ".", "Crowd", str(idlers), str(dumps)], cwd=folder, check=True, capture_output=True)
    return sorted(folder.glob("core*"))
