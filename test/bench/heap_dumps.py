"""Large heaps for the benchmarks. Each function returns a core, and leaves a PHD file beside it."""
import resource
import subprocess

from common import ROOT, WORK, core_of, java_home

DUMP_OPTION = "-Xdump:{}:events=throw,filter={}$DumpNow,range=1..1,request=exclusive+prepwalk"

resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)


def get_big_heap(name, node_count, *options):
    return core_of(name, "big-heap", f"-Dnodes={node_count}", DUMP_OPTION.format("heap", "demo/Scenario"), *options)


def get_shape(name, shape, count, *options, has_phd=True):
    directory = WORK / name
    if not list(directory.glob("core*")):
        directory.mkdir(parents=True, exist_ok=True)
        subprocess.run([java_home() / "bin/javac", "-d", directory, ROOT / "test/bench/HeapShapes.java"], check=True)
        dump = DUMP_OPTION.format("system+heap" if has_phd else "system", "HeapShapes")
        subprocess.run([java_home() / "bin/java", "-Xmx3g", "-Xshareclasses:none", dump, *options, "HeapShapes", shape,
                        str(count)], cwd=directory, check=True, capture_output=True)
    return sorted(directory.glob("core*"))[0]
