"""The heap commands, and what the heap adds to a verdict."""
import os
import resource
import signal
import struct
import subprocess

from harness import PROGRAM, CommandTest, validate

HEAP = 0xa0000000
RETAINED = 408 + 100 * (32 + 512) + 32 + 16 + 24  # the array, the sessions and payloads, the prices and the name


class HeapTest(CommandTest):
    def heap(self, *arguments):
        return validate(self.query("heap", *arguments), "heap")

    def cut_off(self, core, kept):
        """Moves the heap to the end of the file, and keeps only its first bytes."""
        data = bytearray(core.read_bytes())
        start, count = struct.unpack_from("<Q", data, 32)[0], struct.unpack_from("<H", data, 56)[0]
        for header in range(start, start + 56 * count, 56):
            offset, address = struct.unpack_from("<QQ", data, header + 8)
            if address == HEAP:
                struct.pack_into("<Q", data, header + 8, len(data))
                data += data[offset:offset + kept]
        core.write_bytes(data)
        return core


class HistogramTest(HeapTest):
    def test_rows_are_sorted_and_add_up_on_every_cpu(self):
        for cpu in "x86-64", "aarch64", "ppc64le", "s390x":
            result = self.heap("histogram", self.make_core("leak", "-c", cpu, name=cpu))
            rows = [(row["name"], row["instances"], row["bytes"]) for row in result["classes"]]
            self.assertEqual(rows[1], ("demo/Session", 100, 3200))
            self.assertEqual(rows, sorted(rows, key=lambda row: -row[2]))
            self.assertEqual(sum(row[2] for row in rows), result["total"]["bytes"])
            self.assertTrue(result["complete"])

    def test_top_keeps_the_total(self):
        core = self.make_core("leak")
        top = self.heap("histogram", core, "--top", 1)
        self.assertEqual([row["name"] for row in top["classes"]], ["[B"])
        self.assertEqual(top["total"], self.heap("histogram", core)["total"])
        self.run_program("heap", "histogram", core, "--top", 0, status=64)

    def test_by_loader(self):
        rows = self.heap("histogram", self.make_core("leak"), "--by", "loader")["loaders"]
        self.assertEqual([row["name"].split("$")[-1] for row in rows], ["<bootstrap>", "AppClassLoader"])
        self.assertEqual(rows[1]["instances"], 100)

    def test_growth_in_both_directions(self):
        before, after = self.make_core("heap-oom", name="before"), self.make_core("leak", name="after")
        for cores, growth in ((before, after), 100), ((after, before), -100):
            rows = {row["name"]: row for row in self.heap("histogram", *cores)["classes"]}
            self.assertEqual(rows["demo/Session"]["instances_growth"], growth)
            self.assertNotIn("java/lang/Thread", rows)
        text = self.run_program("heap", "histogram", before, after).stdout
        self.assertRegex(text, r"\+100 +\+3200 .* demo/Session\n")


class AnalysisTest(HeapTest):
    def test_the_leak_is_the_first_suspect(self):
        core = self.make_core("leak", "-c", "s390x")
        suspect = self.heap("suspects", core)["suspects"][0]
        self.assertEqual(suspect["retained_bytes"], RETAINED)
        self.assertEqual(suspect["path"][-1]["via"]["name"], "sessions")
        self.assertEqual(suspect["holds"][0]["instances"], 100)
        self.assertEqual(self.heap("path", core, suspect["object"]["address"])["path"], suspect["path"])
        self.assertEqual(self.heap("check", core)["problems"], [])

    def test_path_says_why_an_address_is_no_object(self):
        core = self.make_core("leak")
        self.assertIn("outside the Java heap", self.run_program("heap", "path", core, "0x1000", status=2).stderr)
        self.assertIn("inside class", self.run_program("heap", "path", core, hex(HEAP + 8), status=2).stderr)
        self.run_program("heap", "path", core, "sessions", status=64)

    def test_an_overrun_names_the_array_and_hides_its_bytes(self):
        core = self.make_core("array-overrun")
        problem, = self.heap("check", core)["problems"]
        self.assertEqual((problem["previous"]["class"], problem["overrun_likely"]), ("[B", True))
        self.assertEqual(problem["referrers"][0]["via"]["name"], "victim")
        self.assertNotIn("202020", self.run_program("heap", "check", core).stdout)
        self.assertIn("0x20202020", self.run_program("heap", "check", core, "--include-sensitive").stdout)

    def test_no_heap_string_is_shown(self):
        core = self.make_core("leak")
        for command in "histogram", "check", "suspects", "dominators", "waste":
            for form in "text", "json":
                self.assertNotIn("SECRET", self.run_program("heap", command, core, "--format", form).stdout)

    def test_a_heap_that_is_cut_off_is_partial_and_not_damaged(self):
        core = self.cut_off(self.make_core("leak"), 30000)
        for command in "histogram", "check", "suspects":
            result = self.heap(command, core)
            self.assertFalse(result["complete"])
            self.assertFalse(result.get("problems") or result.get("doubts"))
            self.assertIn("heap-missing", [note["code"] for note in result["diagnostics"]])

    def test_a_core_without_its_heap_is_refused(self):
        shrunk = self.scratch / "shrunk.zst"
        self.run_program("shrink", self.make_core("leak", name="whole"), "--output", shrunk)
        for core, cause in (self.cut_off(self.make_core("leak"), 0), "truncated"), (shrunk, "shrunk"):
            for command in "histogram", "check", "suspects":
                self.assertIn(cause, self.run_program("heap", command, core, status=2).stderr)


class DrillDownTest(HeapTest):
    def test_addresses_lead_from_the_tree_to_a_value(self):
        core = self.make_core("leak")
        _, cache, array, session = self.heap("dominators", core, "--top", 1)["nodes"]
        self.assertEqual((array["via"], array["retained_bytes"], array["depth"]), ("static sessions", RETAINED, 2))
        self.assertEqual(array["omitted_children"]["bytes"], RETAINED - 408 - session["retained_bytes"])
        subtree = self.heap("dominators", core, array["object"]["label"])["nodes"]
        self.assertEqual(subtree[0]["retained_bytes"], RETAINED)
        statics = self.heap("inspect", core, cache["object"]["label"])["fields"]
        self.assertEqual((statics[0]["name"], statics[0]["value"]["object"]), ("sessions", array["object"]))
        page = self.heap("inspect", core, array["object"]["address"], "--offset", 97, "--limit", 2)
        self.assertEqual(([entry["index"] for entry in page["entries"]], page["omitted_entries"]), ([97, 98], 1))
        self.assertEqual(page["referrers"][0]["via"]["name"], "sessions")
        text = self.run_program("heap", "inspect", core, session["object"]["address"]).stdout
        self.assertRegex(text, r"(?s)may hold secrets.*user = .heap-SECRET")

    def test_address_of_a_class_in_the_histogram_is_accepted(self):
        core = self.make_core("leak")
        address = self.heap("histogram", core)["classes"][1]["address"]
        self.assertIn("class demo/Session@", self.heap("inspect", core, address)["object"]["label"])

    def test_retained_sizes_by_group(self):
        core = self.make_core("leak")
        for key, name, size in ("class", "demo/Session", 100 * (32 + 512)), ("package", "demo", RETAINED):
            row = next(row for row in self.heap("dominators", core, "--by", key)["groups"] if row["name"] == name)
            self.assertAlmostEqual(row["retained_bytes"], size, delta=0 if key == "class" else 500)
        self.assertIn("main", [row["name"] for row in self.heap("dominators", core, "--by", "thread")["groups"]])

    def test_waste_names_the_owning_field(self):
        result = self.heap("waste", self.make_core("leak"))
        categories = {category["kind"]: category for category in result["categories"]}
        row = categories["duplicate-arrays"]["owners"][0]
        self.assertEqual((row["owner"], row["instances"], row["wasted_bytes"]), ("demo/Session.payload", 99, 99 * 512))

    def test_growth_names_the_field(self):
        cores = self.make_core("heap-oom", name="before"), self.make_core("leak", name="after")
        row = self.heap("suspects", *cores)["growth"]["holders"][0]
        self.assertEqual((row["holder"], row["retained_bytes_growth"]), ("demo/Cache.sessions", RETAINED))


class VerdictTest(HeapTest):
    def incident(self, scene):
        return validate(self.query(self.make_core(scene)), "report")["incidents"][0]

    def test_a_full_heap_names_its_leak_in_the_summary_and_the_fingerprint(self):
        leak = self.incident("leak")
        self.assertIn("demo/Cache.sessions", leak["findings"][0]["summary"])
        self.assertEqual([(node["retained_bytes"], node["parent"]) for node in leak["retainers"][1:2]], [(RETAINED, 0)])
        self.assertIn("demo/Cache.sessions", leak["fingerprint"]["text"])
        self.assertNotEqual(leak["fingerprint"], self.incident("heap-oom")["fingerprint"])

    def test_a_shrunk_core_keeps_its_leak(self):
        core, shrunk = self.make_core("leak"), self.scratch / "shrunk.zst"
        self.run_program("shrink", core, "--output", shrunk)
        before, after = (self.query(path)["incidents"][0] for path in (core, shrunk))
        for member in "findings", "retainers", "fingerprint":
            self.assertEqual(before[member], after[member])
        self.assertEqual(after["findings"][0]["culprit"], "demo/Cache.sessions")

    def test_a_crash_in_the_collector_names_the_array(self):
        incident = self.incident("array-overrun")
        self.assertEqual(incident["findings"][0]["id"], "gc-crash")
        self.assertRegex(incident["findings"][0]["summary"], r"\[B@0x\w+ \(64 elements\) was probably overrun")
        self.assertFalse(self.incident("healthy")["retainers"])


class ExportTest(HeapTest):
    def test_the_file_is_private_and_its_records_fit_together(self):
        core, output = self.make_core("leak"), self.scratch / "heap.hprof"
        result = self.heap("export", core, "--output", output)
        data = output.read_bytes()
        self.assertEqual((len(data), output.stat().st_mode & 0o077), (result["bytes"], 0))
        self.assertTrue(data.startswith(b"JAVA PROFILE 1.0.2\0") and b"heap-SECRET" in data)
        offset = 31
        while data[offset] != 0x2c:
            offset += 9 + struct.unpack_from(">I", data, offset + 5)[0]
        self.assertEqual(offset + 9, len(data))
        piped = subprocess.run([PROGRAM, "heap", "export", core, "-o", "-"], capture_output=True, check=True)
        self.assertEqual(piped.stdout, data)

    def test_it_says_what_it_holds_and_replaces_nothing(self):
        core = self.make_core("leak")
        self.assertIn("passwords", self.run_program("heap", "export", core, "-o", self.scratch / "new").stdout)
        self.assertIn("already exists", self.run_program("heap", "export", core, "-o", core, status=2).stderr)
        self.run_program("heap", "export", core, status=64)

    def test_a_failed_write_leaves_no_file(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))
        done = self.run_program("heap", "export", self.make_core("leak"), "-o", self.scratch / "heap.hprof", status=2,
                                preexec_fn=limit_files)
        self.assertIn("too large", done.stderr)
        self.assertEqual(os.listdir(self.scratch), ["core"])
