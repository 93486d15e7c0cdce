"""Native memory, and verbose GC logs."""
import datetime
import subprocess

import jvm_text as text
from harness import ROOT, CommandTest, validate

MIB = 1 << 20
START = datetime.datetime(2020, 9, 13, 12, 26, 40, 500000)
OOM_TITLE = '"systhrow" (00040000) Detail "java/lang/OutOfMemoryError" "{}" received'


def format_memory(direct_mib, class_mib=10, limit="Not Set"):
    def line(depth, name, mib):
        branch = "|  " * (depth - 2) + "+--" * (depth > 1)
        return f"{depth}MEMUSER       {branch}{name}: {mib * MIB:,} bytes / 7 allocations\n"
    return (f"3CICGRPINFO        Memory Limit : {limit}\n0SECTION       NATIVEMEMINFO subcomponent dump routine\n"
            + line(1, "JRE", 512 + 256 + class_mib + direct_mib) + line(2, "VM", 512 + class_mib)
            + line(3, "Classes", class_mib) + line(3, "Java Heap", 512) + line(2, "JIT Code Cache", 256)
            + line(2, "Direct Byte Buffers", direct_mib))


def format_javacore(moment="12:36:40", oom=None, memory="", **options):
    content = text.javacore("user", moment=moment, **options)
    title = next(line for line in content.splitlines() if line.startswith("1TISIGINFO"))
    content = content.replace(title, "1TISIGINFO     Dump Event " + OOM_TITLE.format(oom)) if oom else content
    return content.replace("1XMCURTHDINFO", memory + "1XMCURTHDINFO")


def format_gc_log(used_mib, start=START, first_id=1, pause_ms=10, pid=None, fails=False):
    """One collection every ten seconds, of a heap of 100 MiB."""
    def stamp(index):
        time = start + datetime.timedelta(seconds=10 * index)
        return f'id="{first_id + index}" timestamp="{time.isoformat(timespec="milliseconds")}"'
    lines = ['<?xml version="1.0" ?>', '<verbosegc xmlns="http://www.ibm.com/j9/verbosegc" version="1">',
             f"<initialized {stamp(0)}>", '  <attribute name="maxHeapSize" value="0x6400000" />',
             '  <vmarg name="-Dtoken=CANARY" />', f'  <vmarg name="-Dsun.java.launcher.pid={pid}" />' * bool(pid),
             "</initialized>"]
    for index, used in enumerate(used_mib, 1):
        lines += [f'<gc-start {stamp(index)} type="global">', f'  <mem-info free="0" total="{100 * MIB}">',
                  "  </mem-info>", "</gc-start>", f'<gc-end {stamp(index)} type="global">',
                  f'  <mem-info free="{(100 - used) * MIB}" total="{100 * MIB}">', "  </mem-info>", "</gc-end>",
                  f'<af-end {stamp(index)} success="{str(not fails or index < len(used_mib)).lower()}" />',
                  f'<exclusive-end {stamp(index)} durationms="{pause_ms}.000" />']
    return "\n".join(lines) + "\n"


STEADY = [20 + index * 79 // 59 for index in range(60)]
SPIKE = [20, 45, 70] * 19 + [22, 60, 99]  # garbage makes a sawtooth


class MemoryTest(CommandTest):
    def write(self, **files):
        for name, content in files.items():
            (self.scratch / name).write_text(content)

    def triage(self, *paths):
        return validate(self.query(*paths or [self.scratch]), "report")["incidents"]

    def get_findings(self):
        (incident,) = self.triage()
        return {finding["id"]: finding for finding in incident["findings"]}


class NativeMemoryTest(MemoryTest):
    def test_a_real_javacore(self):
        (path,) = (ROOT / "fixtures/crashes/java-heap-oom").glob("javacore*")
        result = validate(self.query("memory", path), "memory")
        lines = subprocess.run(["zstd", "-dc", path], check=True, capture_output=True, text=True).stdout.splitlines()
        printed = [line.split("+--")[-1].split("MEMUSER")[-1].strip() for line in lines
                   if "MEMUSER" in line and " bytes / " in line]
        self.assertEqual([f"{item['name']}: {item['bytes']:,} bytes" for item in result["categories"]],
                         [line.split(" / ")[0] for line in printed])
        self.assertEqual(result["java_heap_bytes"] >> 20, 64)

    def test_the_total_is_compared_with_the_container_limit(self):
        self.write(javacore=format_javacore(memory=format_memory(100, limit=f"{600 * MIB} bytes")))
        result = self.query("memory", self.scratch / "javacore")
        self.assertEqual((result["required_bytes"], result["container_limit"]), (622 * MIB, 600 * MIB))
        self.assertIn("exceeded by 22.0 MiB", self.run_program("memory", self.scratch / "javacore").stdout)

    def test_growth_in_every_dump_is_a_leak(self):
        self.write(**{f"jc{9 - index}": format_javacore(f"12:3{index}:00", memory=format_memory(mib))
                      for index, mib in enumerate((10, 90, 170))})
        finding = self.get_findings()["native-memory-leak"]
        self.assertEqual((finding["culprit"], finding["confidence"]), ("Direct Byte Buffers", "likely"))
        result = validate(self.query("memory", self.scratch), "memory")
        self.assertEqual((result["categories"][-1]["first_bytes"], result["interval_ms"]), (10 * MIB, 120000))

    def test_warm_up_and_fluctuation_are_no_leak(self):
        for sizes in (10, 30, 50), (10, 300, 200):
            self.write(**{f"jc{index}": format_javacore(f"12:3{index}:00", memory=format_memory(mib))
                          for index, mib in enumerate(sizes)})
            self.assertEqual(self.get_findings(), {})

    def test_exhausted_native_memory_names_the_dominant_category(self):
        self.write(javacore=format_javacore(oom="native memory exhausted", memory=format_memory(1, class_mib=900)))
        findings = self.get_findings()
        self.assertEqual(findings["native-oom"]["role"], "cause")
        self.assertEqual(findings["native-memory-leak"]["culprit"], "Classes")

    def test_a_dump_without_the_account_is_refused(self):
        self.write(javacore=format_javacore())
        self.assertIn("NATIVEMEMINFO", self.run_program("memory", self.scratch / "javacore", status=2).stderr)
        self.assertIn("categories cannot be read",
                      self.run_program("memory", ROOT / "fixtures/cores/jit-assertion.core.zst", status=2).stderr)

    def test_refusal_of_a_truncated_core_names_the_truncation(self):
        core = self.make_core("bad-receiver")
        core.write_bytes(core.read_bytes()[:-40000])
        self.assertIn("The core is truncated", self.run_program("memory", core, status=2).stderr)


class VerboseGcTest(MemoryTest):
    def test_a_steady_leak_and_a_spike_differ(self):
        for used, trend, words in (STEADY, "steady-growth", "steadily"), (SPIKE, "spike", "spike"):
            self.write(javacore=format_javacore(oom="Java heap space"), gc=format_gc_log(used))
            (incident,) = self.triage()
            self.assertEqual([source["kind"] for source in incident["sources"]], ["javacore", "verbosegc"])
            history = incident["gc_history"]
            self.assertEqual((history["trend"], history["collection_count"], history["pause_ms"]), (trend, 60, 600))
            self.assertIn(words, self.get_findings()["heap-growth"]["summary"])
        page = self.run_program(self.scratch, "--format", "html").stdout
        self.assertEqual((page.count("<polyline"), "CANARY" in page), (3, False))

    def test_a_heap_that_was_always_full_did_not_grow(self):
        self.write(javacore=format_javacore(oom="Java heap space"), gc=format_gc_log([40, 80] + [97] * 58))
        self.assertEqual(list(self.get_findings()), ["java-heap-oom"])

    def test_the_log_of_another_run_is_not_joined(self):
        for options in ({"start": START - datetime.timedelta(minutes=20)}, {"pid": text.PID + 1},
                        {"start": START + datetime.timedelta(minutes=20), "pid": text.PID}):
            self.write(javacore=format_javacore(oom="Java heap space"), gc=format_gc_log(STEADY, **options))
            (incident,) = self.triage()
            self.assertEqual([source["kind"] for source in incident["sources"]], ["javacore"])

    def test_rotated_files_are_one_history(self):
        parts = {f"gc{3 - index}": format_gc_log(STEADY[20 * index:20 * index + 20], first_id=1 + 21 * index,
                                                 start=START + datetime.timedelta(seconds=200 * index))
                 for index in range(3)}
        self.write(javacore=format_javacore(oom="Java heap space"), **parts)
        (incident,) = self.triage()
        history = incident["gc_history"]
        self.assertEqual((history["collection_count"], history["trend"]), (60, "steady-growth"))

    def test_a_healthy_log_passes_and_a_failed_allocation_does_not(self):
        self.write(gc=format_gc_log(SPIKE[:57]))
        self.assertEqual(self.query(self.scratch, "--fail-on", "crash")["incidents"], [])
        self.assertIn("No failure is recorded", self.run_program(self.scratch / "gc").stdout)
        self.write(gc=format_gc_log(STEADY, fails=True))
        self.run_program(self.scratch, "--fail-on", "crash", status=1)

    def test_excessive_gc(self):
        self.write(gc=format_gc_log(STEADY, pause_ms=9000))
        self.assertEqual(self.get_findings()["excessive-gc"]["role"], "cause")
        self.write(gc=format_gc_log([30] * 60, pause_ms=9000))
        self.assertEqual(self.triage(), [])

    def test_a_crash_among_the_collections_is_read_too(self):
        log = format_gc_log(STEADY, pid=text.PID)
        log = log[:log.index('<gc-end id="31"') + 9]
        self.write(stderr=log + "\napplication output < &\n" + text.crash(moment="12:31:40"))
        (incident,) = self.triage()
        self.assertEqual((incident["failure"]["signal"], incident["gc_history"]["collection_count"]), ("SIGSEGV", 29))

    def test_pauses_on_a_full_heap_do_not_hide_the_growth_before_them(self):
        growth = format_gc_log(STEADY[::3])
        thrashing = format_gc_log([99] * 40, start=START + datetime.timedelta(seconds=200), first_id=22, pause_ms=9990)
        self.write(javacore=format_javacore(oom="Java heap space"), gc=growth + thrashing)
        self.assertIn("steadily", self.get_findings()["heap-growth"]["summary"])
