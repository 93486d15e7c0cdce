import random

from harness import CommandTest, validate
from snap_files import Snap

FORMATS = """5.1
demo.0 2 1 1 N Trc_open " >open %s size=%zu at %p"
demo.1 0 1 1 N Trc_count "  count %d"
demo.2 1 1 1 N Trc_numbers "* %x 0x%X %5d|%-4u|%lld %c 100%% %f %f %f %.*s"
demo.3 0 1 1 N Trc_text "  text %s"
"""


class TraceTest(CommandTest):
    def jdk(self, version="21.0.7"):
        (self.scratch / "jdk/lib").mkdir(parents=True, exist_ok=True)
        (self.scratch / "jdk/release").write_text(f'JAVA_VERSION="{version}"\n')
        (self.scratch / "jdk/lib/J9TraceFormat.dat").write_text(FORMATS)
        (self.scratch / "jdk/lib/OMRTraceFormat.dat").write_bytes(b'5.1\r\nomr.0 4 1 1 N Trc_end " <end"\r\n')
        return "--jdk", self.scratch / "jdk"

    def save(self, snap):
        path = self.scratch / "Snap.trc"
        path.write_bytes(snap if isinstance(snap, bytes) else snap.to_bytes())
        return path

    def texts(self, snap, *options):
        result = validate(self.query("trace", self.save(snap), *options), "trace")
        return [entry["text"] for entry in result["entries"]]

    def with_secrets(self, **options):
        snap = Snap(options=["-Xmx64m", "-Dtoken=SECRET\nmore SECRET", "-agentlib:x=SECRET"], **options)
        main = snap.thread(0x1000, "main")
        word = "Q" if snap.pointer_size == 8 else "I"
        main.add(1_500_000, "demo.0", b"SECRET\0" + snap.pack(word * 2, 12, 0xbeef))
        main.assertion(2_000_000, "/src/VMAccess.cpp", 133, "(!x)")
        return snap

    def test_both_byte_orders_and_pointer_sizes(self):
        for order, size in ("<", 8), (">", 8), ("<", 4):
            path = self.save(self.with_secrets(order=order, pointer_size=size))
            lines = self.run_program("trace", path, *self.jdk(), "--include-sensitive").stdout.splitlines()
            thread = f"0x{0x1000:0{2 * size}x}"
            self.assertEqual(lines[-2:], [
                f"12:26:40.001500000 *{thread} demo.0              Entry      >open SECRET size=12 at 0xbeef",
                f"12:26:40.002000000  {thread} j9vm.225            Assert     * ** ASSERTION FAILED ** at "
                "/src/VMAccess.cpp:133: (!x)"])

    def test_secrets_are_masked_with_and_without_formats(self):
        path = self.save(self.with_secrets())
        for options in (), self.jdk(), ("--format", "json"), (*self.jdk(), "--format", "json"):
            output = self.run_program("trace", path, *options).stdout
            self.assertNotIn("SECRET", output)
            self.assertNotIn(b"SECRET".hex(), output)
            self.assertIn("VMAccess.cpp:133", output)
            self.assertIn("-Xmx64m", output)
        self.assertEqual(self.texts(self.with_secrets(), *self.jdk())[0], "open *** size=12 at 0xbeef")
        self.assertIn('"SECRET" 000c', self.texts(self.with_secrets(), "--include-sensitive")[0])

    def test_numbers_are_spelt_as_the_jdk_does(self):
        snap = Snap()
        main = snap.thread(0x1000, "main")
        main.add(1, "demo.2", snap.pack("IIiIqcdddH", 255, 171, -3, 7, -1, b"k", 100, 0.125, 1.5e-9, 2) + b"hi")
        main.add(2, "omr(demo).0")
        main.add(3, "demo.1")
        self.assertEqual(self.texts(snap, *self.jdk(), "--include-sensitive"),
                         ["0xff 0xab    -3|7   |-1 k 100% 100.0 0.125 1.5E-9 hi", "end", "count ???"])

    def test_formats_that_do_not_fit_are_not_used(self):
        result = self.query("trace", self.save(self.with_secrets()), *self.jdk("17.0.2"))
        self.assertIsNone(result["entries"][0]["text"])
        self.assertIn("Java 17.0.2", result["diagnostics"][0]["message"])
        snap = Snap()
        snap.thread(0x1000, "main").add(1, "demo.1", b"SECRET\0")
        result = self.query("trace", self.save(snap), *self.jdk())
        self.assertIsNone(result["entries"][0]["text"])
        self.assertEqual(result["diagnostics"][0]["code"], "trace-format-mismatch")

    def test_threads_are_merged_by_time_across_the_clocks_high_word(self):
        snap = Snap()
        threads = snap.thread(0x1000, "one"), snap.thread(0x2000, "two")
        for i in range(12):
            threads[i % 3 == 0].add(i * 1_500_000_000 + 1, "demo.1", snap.pack("i", i))
        entries = self.query("trace", self.save(snap), *self.jdk())["entries"]
        self.assertEqual([entry["text"] for entry in entries], [f"count {i}" for i in range(12)])
        self.assertEqual((entries[-1]["time"], entries[-1]["thread"]), ("12:26:56.500000001", "0x1000"))

    def test_a_wrapped_buffer_gives_its_newest_entries_and_a_chained_one_all(self):
        generator = random.Random(3)
        for round in range(40):
            snap = Snap(is_external=round % 2 == 1)
            main = snap.thread(0x1000, "main")
            written = [f"{i}-" + "x" * generator.choice([0, 5, 17, 60, 236, 237, 238, 239, 300]) for i in range(30)]
            for i, text in enumerate(written):
                main.add(i + 1, "demo.3", text.encode() + b"\0")
            capacity = snap.record_size - 64 - len("main\0")
            whole = 30 if snap.is_external else sum(len(main.stream) - end <= capacity for end in main.ends[:-1])
            self.assertEqual(self.texts(snap, *self.jdk(), "--include-sensitive"),
                             ["text " + text for text in written[-whole:]])

    def test_credentials_in_thread_names_are_masked(self):
        snap = Snap()
        snap.thread(0x1000, "OkHttp https://bob:SECRET@host/").add(1, "demo.1")
        for name in "text", "json":
            self.assertIn("https://***@host/", self.run_program("trace", self.save(snap), "--format", name).stdout)

    def test_ci_commands_are_escaped(self):
        snap = Snap()
        condition = 'x == "\\" ##[error]'
        snap.thread(0x1000, "main").assertion(1, "f.c", 1, condition)
        self.assertTrue(self.texts(snap)[0].endswith(condition))
        for name in "text", "json":
            output = self.run_program("trace", self.save(snap), "--format", name).stdout
            self.assertIn("[error]", output)
            self.assertNotIn("##[error]", output)

    def test_control_characters_are_escaped(self):
        snap = Snap()
        snap.thread(0x1000, "a\x1b[31m").assertion(1, "f.c", 1, "\x1b[2J\nforged")
        output = self.run_program("trace", self.save(snap)).stdout
        self.assertNotIn("\x1b", output)
        self.assertNotIn("\nforged", output)

    def test_corruption_is_reported(self):
        snap = self.with_secrets()
        snap.thread(0x2000, "other").add(1, "demo.1")
        whole = snap.to_bytes()
        result = self.query("trace", self.save(whole[:-100]))
        self.assertEqual((len(result["entries"]), result["diagnostics"][0]["code"]), (2, "snap-cut-off"))
        self.assertIn("ends inside its header", self.run_program("trace", self.save(whole[:100]), status=2).stderr)
        no_buffer_size = self.save(whole[:16] + bytes(4) + whole[20:])
        self.assertIn("corrupt", self.run_program("trace", no_buffer_size, status=2).stderr)

    def test_a_core(self):
        entries = self.query("trace", self.make_core("hooked-park"))["entries"]
        self.assertIn("VMAccess.cpp:133", entries[0]["text"])
        self.assertIn("JNICriticalRegion.cpp:82", entries[1]["text"])
        self.assertIn("no trace buffers", self.run_program("trace", self.make_core("healthy", name="off")).stderr)

    def test_the_verdict_of_a_snap_file_takes_the_earliest_assertion(self):
        snap = Snap(level="JRE 1.8.0 Linux ppc64le-64 (build 1.8.0_292-b10)")
        snap.thread(0x1000, "second").assertion(900, "/src/b.c", 2, "(b)")
        first = snap.thread(0x2000, "first")
        first.add(100, "demo.1", snap.pack("i", 1))
        first.assertion(500, "/src/a.c", 1, "(a)")
        first.add(600, "demo.1", snap.pack("i", 2))
        incident = self.query("triage", self.save(snap))["incidents"][0]
        failure = incident["failure"]
        self.assertEqual((incident["vm"]["java_version"], incident["vm"]["arch"]), (8, "ppc64le"))
        self.assertEqual((failure["kind"], failure["assertion"]["file"], failure["thread"]["name"]),
                         ("assertion", "a.c", "first"))
        self.assertEqual([later["thread"] for later in failure["later_assertions"]], ["second"])
        self.assertEqual([event["id"] for event in failure["last_events"]], ["demo.1", "j9vm.225"])

    def test_last_events_end_before_the_dumps_but_not_before_earlier_ones(self):
        snap = Snap()
        main = snap.thread(0x1000, "main")
        for seconds, point in (1, "j9dmp.9"), (2, "j9dmp.10"), (3, "demo.1"), (9, "j9dmp.9"), (9.5, "demo.3"), \
                (10, "j9dmp.10"), (10.01, "j9dmp.9"):
            main.add(int(seconds * 10**9), point)
        events = self.query("triage", self.save(snap))["incidents"][0]["failure"]["last_events"]
        self.assertEqual([event["id"] for event in events], ["j9dmp.9", "j9dmp.10", "demo.1"])
