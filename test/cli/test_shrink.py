import os
import subprocess

from harness import ROOT, CommandTest

CORES = sorted((ROOT / "fixtures/cores").glob("*.core.zst"))
SAME_VERDICT = "Checked:"


def decompress(path):
    return subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout


class ShrinkTest(CommandTest):
    def incident(self, path):
        return self.query("triage", path)["incidents"][0]

    def test_the_real_cores_show_their_signatures_and_no_corruption(self):
        self.assertEqual(len(CORES), 9)
        for core in CORES:
            incident = self.incident(core)
            self.assertEqual(incident["findings"][0]["id"], core.name.split(".")[0])
            # This one was shrunk without its leak evidence, and the report says that the heap is gone.
            expected = ["core-shrunk"] + ["heap-not-analysed"] * core.name.startswith("java-heap-oom")
            self.assertEqual([diagnostic["code"] for diagnostic in incident["diagnostics"]], expected)
            self.run_program("triage", core, "--fail-on", "partial")

    def test_java_8_strings_are_read_packed_and_unpacked(self):
        core = ROOT / "fixtures/cores/java8/compact-strings/core.zst"
        incident = self.incident(core)
        self.assertEqual((incident["vm"]["java_version"], incident["findings"][0]["id"]), (8, "java-heap-oom"))
        names = {thread["name"] for thread in self.query("threads", core)["threads"]}
        self.assertLessEqual({"mail-sender-1", '工人 <1> "q"'}, names)

    def test_local_jars_are_still_named(self):
        self.assertIn("/srv/shop/shop.jar", self.run_program("classes", CORES[0], "demo/Shop").stdout)

    def test_a_shrunk_core_can_be_shrunk_again(self):
        for core in CORES:
            again = self.scratch / core.name
            self.assertTrue(self.query("shrink", core, "-o", again)["same_verdict"])
            before, after = self.incident(core), self.incident(again)
            for key in "failure", "findings", "fingerprint":
                self.assertEqual(before[key], after[key], core.name)

    def test_other_commands_say_that_it_is_shrunk(self):
        for command in "threads", "classes", "trace":
            self.assertIn("shrunk", self.run_program(command, CORES[0]).stderr)
        self.assertIn("shrunk", self.run_program("heap", "histogram", CORES[0], status=2).stderr)

    def test_it_says_what_it_kept_and_dropped(self):
        small = self.scratch / "small.zst"
        text = self.run_program("shrink", self.make_core("bad-receiver"), "--output", small).stdout
        for words in "Kept:", "Dropped", SAME_VERDICT, "same cause (jit-vpic-masked-eyecatcher)":
            self.assertIn(words, text)
        self.assertEqual(decompress(small)[:4], b"\x7fELF")

    def test_it_says_when_the_verdict_changes(self):
        core = self.make_core("heap-oom")
        core.write_bytes(core.read_bytes().replace(b"Java heap space", b"Map failed: abc"))
        done = self.run_program("shrink", core, "-o", self.scratch / "small.zst")
        self.assertIn("The fingerprint differs", done.stderr)
        self.assertNotIn(SAME_VERDICT, done.stdout)

    def test_strings_can_be_listed_without_writing(self):
        text = self.run_program("shrink", self.make_core("healthy"), "--list-strings", cwd=self.scratch).stdout
        self.assertIn("demo/Shop", text)
        self.assertIn('worker <1> "q"', text)
        self.assertEqual(os.listdir(self.scratch), ["core"])

    def test_it_overwrites_nothing(self):
        core = self.make_core("healthy")
        content = core.read_bytes()
        link = self.scratch / "link"
        link.symlink_to(core)
        for output in core, link:
            self.assertIn("exists", self.run_program("shrink", core, "-o", output, status=2).stderr)
        with open(core, "ab") as file:
            self.run_program("shrink", core, "-o", f"/dev/fd/{file.fileno()}", status=64, pass_fds=[file.fileno()])
        self.run_program("shrink", core, status=64)
        self.assertEqual(core.read_bytes(), content)

    def test_a_failure_leaves_no_file(self):
        (self.scratch / "text").write_text("no core\n")
        self.run_program("shrink", self.scratch / "text", "-o", self.scratch / "small.zst", status=2)
        self.assertEqual(os.listdir(self.scratch), ["text"])

    def test_a_truncated_core_stays_truncated(self):
        core, small = self.make_core("null-class-object"), self.scratch / "small.zst"
        os.truncate(core, core.stat().st_size - 5000)
        self.assertIn("is truncated", self.run_program("shrink", core, "-o", small).stderr)
        self.assertIn("core-cut-off", [diagnostic["code"] for diagnostic in self.incident(small)["diagnostics"]])

    def test_a_later_format_is_refused(self):
        content = bytearray(decompress(CORES[0]))
        content[content.index(b"J9TRIAGE\0") + 12] = 2
        (self.scratch / "later").write_bytes(content)
        self.assertIn("newer j9triage", self.run_program("threads", self.scratch / "later", status=2).stderr)
