"""Javacores of every age, whole and in part, and beside the core of the same moment."""
import subprocess

from harness import ROOT, CommandTest, validate
from javacores import IDLE_WORKER, Thread, format_javacore, frame

JAVA_6 = """\
0SECTION       TITLE subcomponent dump routine
1TISIGINFO     Dump Event "user" (00004000) received
1TIDATETIME    Date:                 2010/01/12 at 14:11:{second}
1TIFILENAME    Javacore filename:    C:\\app\\javacore.20100112.1411{second}.11580.00{second}.txt
1CIJAVAVERSION J2RE 6.0 IBM J9 2.4 Windows XP x86-32 build jvmwi3260sr5-20090519_35743
0SECTION       LOCKS subcomponent dump routine
3LKMONOBJECT       demo/Inventory@0x00CF6898/0x00CF68A4: Flat locked by "main" (0x000CBD00), entry count 2
3LKWAITERQ            Waiting to enter:
3LKWAITER                "say "hello"" (0x000CC300)
0SECTION       THREADS subcomponent dump routine
1XMCURTHDINFO  Current Thread Details
3XMTHREADINFO      "main" TID:0x000CBD00, j9thread_t:0x00295524, state:CW, prio=5
1XMTHDINFO     All Thread Details
3XMTHREADINFO      "main" TID:0x000CBD00, j9thread_t:0x00295524, state:CW, prio=5
3XMTHREADINFO1            (native thread ID:0x22D8, native priority:0x5, native policy:UNKNOWN)
4XESTACKTRACE          at demo/Shop.sort(Shop.java:31)
3XMTHREADINFO      "say "hello"" TID:0x000CC300, j9thread_t:0x00295788, state:B, prio=5
3XMTHREADINFO1            (native thread ID:0x2970, native priority:0xB, native policy:UNKNOWN)
4XESTACKTRACE          at demo/Shop.lookup(Shop.java:12)
0SECTION       Javadump End section
"""
VIRTUAL_THREADS = """\
3XMTHREADINFO      "transfer" J9VMThread:0x1A00, omrthread_t:0x1, java/lang/Thread:0xE100, state:P, prio=5
3XMTHREADBLOCK     Parked on: demo/Lock@0x100 Owned by: "export" (J9VMThread:<null>, java/lang/Thread:0xE300)
3XMTHREADINFO4           Type: Virtual, java/lang/CarrierThread:0xE200
1XMVTHDINFO    Unmounted Threads
3XMVTHDINFO        "carrier-1" J9VMContinuation:0x7F00, java/lang/Thread:0xE200
3XMVTHDINFO1             Type: Carrier, J9VMThread:0x1A00, java/lang/VirtualThread:0xE100
3XMVTHDINFO        "export" J9VMContinuation:0x7F80, java/lang/Thread:0xE300
3XMVTHDINFO1             Type: Virtual
4XESTACKTRACE                at demo/Shop.export(Shop.java:3)
"""
ASSERTION = ("3XEHSTTYPE     10:00:01:123456789 GMT j9vm.225 - *   ** ASSERTION FAILED ** at "
             "/src/runtime/vm/VMAccess.cpp:133: ((!(vmThread->inNative)))\n")


class JavacoreTest(CommandTest):
    def write_file(self, text, name="input.txt"):
        path = self.scratch / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def list_threads(self, path):
        return {thread["name"]: thread for thread in validate(self.query("threads", path), "threads")["threads"]}

    def get_failure(self, text):
        (incident,) = self.query(self.write_file(text))["incidents"]
        return incident["failure"]

    def test_series_longer_than_the_read_queue_equals_its_concatenation(self):
        texts = [format_javacore([Thread(f"worker-{index}", IDLE_WORKER)], index * 30) for index in range(70)]
        paths = [self.write_file(text, f"javacore.{index:02}.txt") for index, text in enumerate(texts)]
        (separate,) = self.query(*paths)["incidents"]
        (joined,) = self.query(self.write_file("".join(texts)))["incidents"]
        self.assertEqual([dump.pop("path") for dump in separate["threads"]["dumps"]], list(map(str, paths)))
        for dump in joined["threads"]["dumps"]:
            del dump["path"]
        self.assertEqual(separate["threads"], joined["threads"])

    def test_core_and_javacore_have_the_same_threads(self):
        def describe(thread):
            wait = thread["waits_for"] or {}
            return (thread["tid"], thread["address"], thread["state"], wait.get("lock"), wait.get("kind"),
                    wait.get("owner"),
                    sorted(lock["lock"].split("@")[1] for lock in thread["holds"]),
                    [(item["class"], item["method"], item["line"]) for item in thread["java_stack"]])
        core, javacore = ({name: describe(thread) for name, thread in self.list_threads(path).items()}
                          for path in (ROOT / "fixtures/cores/java-deadlock.core.zst",
                                       next(ROOT.glob("fixtures/crashes/java-deadlock/javacore*"))))
        self.assertEqual(core["billing"][2], "blocked")
        self.assertEqual(core.keys(), javacore.keys())
        for name in core:
            self.assertEqual(core[name], javacore[name], name)

    def test_java_6_takes_its_locks_from_the_locks_section(self):
        threads = self.list_threads(self.write_file(JAVA_6.format(second=20)))
        self.assertEqual([(name, thread["state"]) for name, thread in threads.items()],
                         [("main", "runnable"), ('say "hello"', "blocked")])
        self.assertEqual(threads["main"]["holds"], [{"lock": "demo/Inventory@0xcf6898", "kind": "monitor", "count": 2}])
        self.assertEqual(threads['say "hello"']["waits_for"]["owner"], "main")

    def test_java_6_series_is_one_incident(self):
        paths = [self.write_file(JAVA_6.format(second=second), f"{second}.txt") for second in (20, 50)]
        (incident,) = self.query(*paths)["incidents"]
        self.assertEqual((incident["vm"]["java_version"], incident["vm"]["os"]), (6, "Windows"))
        self.assertEqual([dump["elapsed_ms"] for dump in incident["threads"]["dumps"]], [0, 30000])

    def test_virtual_threads(self):
        threads = self.list_threads(self.write_file(VIRTUAL_THREADS))
        self.assertEqual([(thread["virtual"], thread["state"], thread["carrier"]) for thread in threads.values()],
                         [(True, "parked", "carrier-1"), (False, "carrying", None), (True, None, None)])
        self.assertEqual(threads["transfer"]["waits_for"]["owner_state"], "live")

    def test_locks_section_alone_lists_its_threads(self):
        lines = JAVA_6.splitlines(keepends=True)
        threads = self.list_threads(self.write_file("".join(line for line in lines if line.startswith("3LK"))))
        self.assertEqual([thread["state"] for thread in threads.values()], [None, "blocked"])

    def test_line_ends_encodings_and_prefixes_change_nothing(self):
        classes = [f"3CLTEXTCLASS   \t\t\tdemo/C{index}(0x{index:X})" for index in range(5000)]
        text = format_javacore([Thread("a", [frame("run")]), Thread("b", IDLE_WORKER, "P")], locks=classes)
        expected = self.list_threads(self.write_file(text))
        self.assertEqual(len(expected), 2)
        for variant in (text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.encode("utf-16"),
                        "".join(f"2026-03-02T10:00:00Z {line}" for line in text.splitlines(keepends=True))):
            self.assertEqual(self.list_threads(self.write_file(variant)), expected)

    def test_missing_or_unknown_reason_is_undetermined(self):
        for title in ("Something new", 'Dump Event "novel" (00000001) received', 'Dump Event "uncaught" (0',
                      'Dump Event "systhrow" (00040000) Detail "java/lang/OutOfMe'):
            self.assertEqual(self.get_failure(format_javacore([], title=title))["kind"], "undetermined", title)
        self.assertEqual(self.get_failure("0SECTION       MEMINFO subcomponent dump routine\n")["kind"], "undetermined")
        requested = format_javacore([], title="Dump Requested By User (00100000) Through com.ibm.jvm.Dump.JavaDump")
        self.assertEqual(self.get_failure(requested)["kind"], "none")

    def test_no_truncation_of_a_crash_passes_the_gate(self):
        sizes = [*range(16, 400, 7), 2000, 20000, 90000]
        for name in "java-heap-oom", "glibc-heap-abort", "jit-assertion":
            path = next(ROOT.glob(f"fixtures/crashes/{name}/javacore*"))
            text = subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout
            for size in sizes:
                (self.scratch / f"{name}-{size}").mkdir()
                self.write_file(text[:size], f"{name}-{size}/dump.txt")
        incidents = self.query(self.scratch)["incidents"]
        self.assertEqual(sum(len(incident["sources"]) for incident in incidents), 3 * len(sizes))
        self.assertNotIn("none", {incident["failure"]["kind"] for incident in incidents})

    def test_assertion_in_the_trace_history_alone(self):
        failure = self.get_failure(ASSERTION)
        self.assertEqual((failure["kind"], failure["assertion"]["file"], failure["assertion"]["tracepoint"]),
                         ("assertion", "VMAccess.cpp", "j9vm.225"))

    def test_annotated_values_and_a_stack_without_a_heading(self):
        failure = self.get_failure("1XHEXCPCODE    Signal_Number: 0000000B <-- here\n"
                                   "1XHEXCPMODULE  Module: C:\\Program Files\\app\\codec.dll    # ours\n"
                                   "4XESTACKTRACE  at demo/Codec.decode(Native Method)\n")
        self.assertEqual((failure["kind"], failure["module"], failure["java_stack"][0]["method"]),
                         ("signal", "codec.dll", "decode"))

    def test_native_frame_that_is_a_bare_address_keeps_its_index(self):
        frames = ["mainSynchSignalHandler+0x228 (0x00007F0000610000 [libj9prt29.so+0x10000])",
                  " (0x00007F0000800000 [libc.so.6+0x3c050])", "0x00007F0000001234",
                  "Java_demo_Codec_decode+0x10 (0x00007F0000002000 [libcodec.so+0x2000])"]
        failure = self.get_failure('1TISIGINFO     Dump Event "gpf" (00002000) received\n'
                                   "1XMCURTHDINFO  Current thread\n"
                                   '3XMTHREADINFO      "worker" J9VMThread:0x1D1700, state:R, prio=5\n'
                                   + "".join(f"4XENATIVESTACK               {line}\n" for line in frames))
        self.assertEqual([(int(entry["pc"], 16), entry.get("module")) for entry in failure["native_stack"]],
                         [(0x7F0000001234, None), (0x7F0000002000, "libcodec.so")])

    def test_excerpt_joins_the_crash_that_the_same_file_quotes(self):
        failure = self.get_failure("Unhandled exception\nType=Segmentation error vmState=0x00000000\n"
                                   "J9Generic_Signal_Number=00000018 Signal_Number=0000000b Signal_Code=00000001\n...\n"
                                   "1XMCURTHDINFO  Current thread\n"
                                   '3XMTHREADINFO      "worker" J9VMThread:0x1D1700, state:R, prio=5\n')
        self.assertEqual((failure["signal"], failure["thread"]["name"]), ("SIGSEGV", "worker"))

    def test_classes(self):
        classes = [line for loader in ("*System*(0x10)", "demo/PluginLoader(0x20)")
                   for line in (f"2CLTEXTCLLOAD  \t\tLoader {loader}", "3CLTEXTCLASS   \t\t\tdemo/Logger(0x100)")]
        path = self.write_file(format_javacore([], classes=[*classes, "3CLTEXTCLASS   \t\t\t[Ldemo/Task;(0x200)"]))
        rows = validate(self.query("classes", path, "--duplicates"), "classes")["classes"]
        self.assertEqual([(row["name"], row["loader"]["class"], row["state"]) for row in rows],
                         [("demo/Logger", "<bootstrap>", None), ("demo/Logger", "demo/PluginLoader", None)])
        self.assertEqual([row["name"] for row in self.query("classes", path, "demo.Task[]")["classes"]],
                         ["[Ldemo/Task;"])
        self.assertIn("no CLASSES section", self.run_program("classes", self.write_file(ASSERTION), status=2).stderr)
