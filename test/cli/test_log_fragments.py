"""Console logs as people post them: excerpts, translations, and several threads or JVMs at once."""
import jvm_text as text
from console_case import ConsoleTest

BANNER = "Eclipse OpenJ9 VM 17.0.9.0 (build openj9-{}, JRE 17 Linux amd64-64-Bit Compressed References {}_1 (JIT\n"
BLOCK_START = "Type=Segmentation error vmState=0x00000000\n"
JIT_BACKTRACE = """#0: /jdk/lib/libj9jit29.so(+0x92fea5) [0x7f0000a2fea5]
#1: /jdk/lib/libj9prt29.so(+0x29978) [0x7f0001029978]
#2: /lib64/libc.so.6(+0x42520) [0x7f0002042520]
#3: /jdk/lib/libj9jit29.so(+0x4a43b9) [0x7f00005a43b9]
#4: /jdk/lib/libj9jit29.so(+0x4a4447) [0x7f00005a4447]
"""
GDB_BACKTRACE = """#0  0x00007f0000000010 in pthread_kill () from /lib64/libc.so.6
#1  0x00007f0000000020 in doSystemDump () from /jdk/lib/libj9dmp29.so
#2  <signal handler called>
#3  0x00007f0000000030 in walkStackFrames (key=0x7f "SECRET") at /src/openj9/runtime/vm/swalk.c:33
"""
WAITING_THREAD = """#0  0x00007f0000000040 in pthread_cond_wait () from /lib64/libc.so.6
#1  0x00007f0000000050 in monitorWait () from /jdk/lib/libj9vm29.so
"""
BACKTRACES = {
    "JVM": "walkStackFrames+0x1a (0x00007F000000101A [libj9vm29.so+0x101a])\n",
    "JVM on Windows": "walkStackFrames+0x1a (swalk.c:33, 0x00007FF80000101A [j9vm29+0x101a])\n",
    "gdb": GDB_BACKTRACE,
    "gdb, all threads": WAITING_THREAD + "\n" + GDB_BACKTRACE + "\n" + WAITING_THREAD,
    "systemd": "#0  0x00007f0000000010 n/a (libj9prt29.so + 0x10)\n#1  0x00007f0000000020 n/a (libc.so.6 + 0x20)\n"
               "#2  0x00007f0000000030 walkStackFrames (libj9vm29.so + 0x30)\n",
    "lldb": "frame #0: 0x0000000100000010 libsystem_platform.dylib`_sigtramp + 56\n"
            "frame #1: 0x0000000100000030 libj9vm29.dylib`walkStackFrames + 12\n",
    "macOS": "0   libsystem_platform.dylib  0x0000000100000010 _sigtramp + 56\n"
             "1   libj9vm29.dylib           0x0000000100000030 walkStackFrames + 12\n",
    "WinDbg": "00 000000b2`1f6fe9a0 00007ffb`7ed36010 ntdll!KiUserExceptionDispatch+0x2e\n"
              "01 000000b2`1f6fe9a8 00007ffb`7ed36020 j9vm29!walkStackFrames+0x1a\n",
}


class FragmentTest(ConsoleTest):
    def test_backtrace_alone_in_every_format(self):
        padding = "nothing of note\n" * 200
        for name, log in BACKTRACES.items():
            with self.subTest(name):
                failure = self.get_failure(padding + log + padding)
                self.assertEqual((failure["kind"], failure["native_stack"][0]["symbol"]), ("signal", "walkStackFrames"))

    def test_backtrace_that_shows_no_failure(self):
        self.assertEqual(self.get_kinds(WAITING_THREAD), ["undetermined"])
        self.assertEqual(self.get_kinds(GDB_BACKTRACE.split("#2")[0]), ["undetermined"])
        self.assertEqual(self.get_kinds("#0  0x00007f0000000010 in main () from /usr/bin/node\n"), [])

    def test_end_of_backtrace_blames_no_frame(self):
        stack = self.get_failure(BACKTRACES["JVM"] + "-" * 39 + "\n")["native_stack"]
        self.assertEqual([frame["symbol"] for frame in stack], [None, "walkStackFrames"])

    def test_jit_backtrace_starts_at_the_crash(self):
        incident = self.assert_cause(JIT_BACKTRACE, "jit-compile-crash")
        self.assertEqual([frame["module_offset"] for frame in incident["failure"]["native_stack"]],
                         ["0x4a43b9", "0x4a4447"])

    def test_backtraces_around_a_crash_are_no_further_incidents(self):
        expected = self.get_failure(text.crash())["native_stack"]
        for log in JIT_BACKTRACE + text.crash(), text.crash() + GDB_BACKTRACE:
            self.assertEqual(self.get_failure(log)["native_stack"], expected)

    def test_every_tail_of_a_crash_is_one_crash(self):
        lines = text.crash().splitlines(keepends=True)
        for start in range(len(lines)):
            with self.subTest(lines[start]):
                self.assertEqual(self.get_kinds("".join(lines[start:])), ["signal"])

    def test_truncated_event_is_never_harmless(self):
        for line in (text.dump_event("gpf"), text.dump_event("throw", detail="java/lang/OutOfMemoryError"),
                     "*** Invalid JIT return address 0000000000000010 in 00007F0000000020"):
            line = line.splitlines()[0]
            for length in range(15, len(line), 3):
                with self.subTest(line[:length]):
                    self.assertIn(self.get_kinds(line[:length]), (["undetermined"], ["signal"], ["oom"], ["assertion"]))
        self.assertEqual(self.get_kinds('JVMDUMP039I Processing dump event "novel", detail ""\n'), ["undetermined"])
        self.assertEqual(self.get_kinds(text.dump_event("user")), ["none"])

    def test_events_in_other_languages_and_encodings(self):
        for start, end, encoding in (("“", "”", "utf-8"), ("「", "」", "utf-8"), ('" ', ' "', "utf-8"), ("“", "”", "gbk"),
                                     ("「", "」", "shift_jis"), ("?", "?", "ascii")):
            for message_id in "JVMDUMP039I", "JVMDUMP056I":
                with self.subTest(start, encoding=encoding, id=message_id):
                    log = f"{message_id} x {start}systhrow{end}, y {start}java/lang/OutOfMemoryError{end} z\n"
                    self.assertEqual(self.get_kinds(log.encode(encoding)), ["oom"])
        log = "JVMDUMP055I 事件「systhrow」、「java/lang/OutOfMemoryError」、例外「Java ヒープ・スペース」\n"
        self.assert_cause(log, "java-heap-oom")

    def test_line_that_was_wrapped_at_a_space(self):
        log = 'JVMDUMP039I Processing dump event "systhrow",\ndetail "java/lang/OutOfMemoryError" at 2020/02/12\n'
        self.assertEqual(self.get_kinds(log), ["oom"])
        log = "j9shr.1009   *   ** ASSERTION FAILED ** at\n    Item.cpp:189: ((0 ))\n"
        self.assertEqual(self.get_failure(log)["assertion"]["file"], "Item.cpp")

    def test_banner_before_or_after_the_failure(self):
        banner = BANNER.format("0.41.0", 20231017) + "OpenJ9   - 461bf3c70\n"
        for log in banner + text.assertion(), text.assertion() + "filler\n" * 500 + banner:
            vm = self.get_incident(log)["vm"]
            self.assertEqual([vm[key] for key in ("release", "java_version", "build_date", "commit", "os")],
                             ["0.41.0", 17, 20231017, "461bf3c70", "Linux"])

    def test_banner_of_another_build_is_not_used(self):
        banners = BANNER.format("0.41.0", 20231017) + BANNER.format("0.43.0", 20240116)
        for log, expected in ((banners + text.assertion(), None),
                              (banners + BLOCK_START + "Target=2_90_20231017_1 (Linux 5)\n", "0.41.0"),
                              (banners + BLOCK_START + "Target=2_90_20250101_1 (Linux 5)\n", None),
                              (BANNER.format("0.41.0-m2", 20231017) + text.assertion(), None)):
            self.assertEqual(self.get_incident(log)["vm"]["release"], expected)

    def test_windows_exception_codes_have_their_own_names(self):
        for code, expected in {"c0000005": "SIGSEGV", "c0000374": "STATUS_HEAP_CORRUPTION",
                               "e0001234": "EXCEPTION_E0001234"}.items():
            self.assertEqual(self.get_failure(f"{BLOCK_START}Windows_ExceptionCode={code}\n")["signal"], expected)

    def test_threads_that_assert_at_the_same_time(self):
        first_line = text.JIT_ASSERTION.splitlines(keepends=True)[0]
        self.assertEqual(self.get_failure(first_line + text.JIT_ASSERTION), self.get_failure(text.JIT_ASSERTION))
        failure = self.get_failure(text.assertion().rstrip() + text.assertion(0x2000, "gc/Other.cpp:5", "(false)"))
        self.assertEqual([failure["assertion"]["file"], failure["later_assertions"][0]["file"]],
                         ["VMAccess.cpp", "Other.cpp"])

    def test_conditions_of_jit_assertions_are_read_whole(self):
        for condition in ("a->b() != NULL && !c", '0 && "not reached"', "(int32_t) size <= limit(a, b)",
                          "x == TR::Int32 || y[i] > -1", "dynamic_cast<TR::Node *>(p)", "*s == 'L'"):
            log = f"Assertion failed at /src/omr/compiler/il/Node.cpp:7: {condition}\n"
            self.assertEqual(self.get_failure(log)["assertion"]["condition"], condition)

    def test_lines_that_explain_an_assertion_are_kept(self):
        explanation = "loaFreeBytes(4096) should be equal or smaller than _loaSize(1024)."
        self.assertEqual(self.get_failure(explanation + text.assertion())["messages"], [explanation])
        log = text.JIT_ASSERTION.replace("node has no child\n", "node has no child\n\tcount=3\n")
        self.assertEqual(self.get_failure(log)["messages"], ["count=3"])

    def test_concurrent_events_of_one_jvm_are_one_incident(self):
        for name, detail in ("systhrow", "java/lang/OutOfMemoryError"), ("gpf", ""):
            event = text.dump_event(name, detail=detail)
            self.assertEqual(len(self.get_incidents(event.splitlines(keepends=True)[0] * 2 + event)), 1)

    def test_crash_during_a_requested_dump_is_one_incident(self):
        log = text.dump_event("user").splitlines()[0] + "\n*** Invalid JIT return address 00000010 in 00000020\n"
        self.assertEqual(self.assert_cause(log, "invalid-jit-return-address")["failure"]["kind"], "assertion")

    def test_crash_after_out_of_memory_error_is_independent(self):
        oom = text.dump_event("systhrow", moment="12:27:00", detail="java/lang/OutOfMemoryError")
        crash = text.signal_block() + text.dump_event("gpf", number=2)
        self.assertEqual(self.get_kinds(oom + crash), ["oom", "signal"])

    def test_out_of_memory_error_without_a_message_needs_its_stack(self):
        self.assertEqual(self.get_kinds("java.lang.OutOfMemoryError\n\tat demo.Shop.tax(Shop.java:9)\n"), ["oom"])
        self.assertEqual(self.get_kinds("handles java.lang.OutOfMemoryError\n"), [])

    def test_assertion_that_markdown_rendered(self):
        self.assertEqual(self.get_failure(text.assertion().replace("** ", ""))["assertion"],
                         self.get_failure(text.assertion())["assertion"])

    def test_crash_that_only_the_system_reported(self):
        shell = "run.sh: line 3: 77 Segmentation fault      (core dumped) /jdk/bin/java -jar a.jar\n"
        for log, expected in {
            shell: ("SIGSEGV", None),
            BANNER.format("0.41.0", 20231017) + "Bus error (core dumped)\n": ("SIGBUS", None),
            "main[78]: segfault at 18 ip 00007f0000001234 sp 00007f0000002000 error 4 in libj9vm29.so[7f00+1000]\n":
                ("SIGSEGV", "libj9vm29.so"),
            "Faulting module name: j9gc29.dll, version: 1\nException code: 0xc0000374\n":
                ("STATUS_HEAP_CORRUPTION", "j9gc29.dll"),
        }.items():
            failure = self.get_failure(log)
            self.assertEqual((failure["signal"], failure["module"]), expected)
        self.assertEqual(self.get_kinds(text.crash() + shell), ["signal"])
        self.assertEqual(self.get_kinds(shell.replace("/jdk/bin/java", "./test") + "Segmentation fault\n"), [])
