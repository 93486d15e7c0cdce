"""The output of every command on the fixtures. `make snapshots` rewrites the files in test/snapshots."""
import os
import re
import shutil

from harness import ROOT, CommandTest

SNAPSHOTS = ROOT / "test/snapshots"
CRASHES = sorted(path.name for path in (ROOT / "fixtures/crashes").iterdir())
MAX_LINE_COUNT = 1500  # The listings of a whole JVM repeat one form thousands of times.


class SnapshotTest(CommandTest):
    maxDiff = 4000

    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "fixtures/crashes", self.scratch, dirs_exist_ok=True)
        for name in CRASHES:
            shutil.copy(ROOT / f"fixtures/cores/{name}.core.zst", self.scratch / name / "core.zst")

    def check_snapshot(self, name, *arguments):
        output = self.run_program(*arguments, cwd=self.scratch).stdout
        output = re.sub(r'(j9triage |"(?:semanticV|v)ersion": ")0\.\d+\.\d+', r"\1VERSION", output)
        actual = "".join(output.splitlines(keepends=True)[:MAX_LINE_COUNT])
        if os.environ.get("UPDATE_SNAPSHOTS"):
            (SNAPSHOTS / name).write_text(actual)
        with self.subTest(name):
            self.assertEqual(actual, (SNAPSHOTS / name).read_text())

    def check_text_and_json(self, name, *arguments):
        self.check_snapshot(f"{name}.txt", *arguments)
        self.check_snapshot(f"{name}.json", *arguments, "--format", "json")

    def test_triage(self):
        for name in CRASHES:
            self.check_text_and_json(f"triage-{name}", name)

    def test_triage_of_each_source(self):
        for path in sorted((self.scratch / "vm-in-native-assertion").iterdir()):
            self.check_text_and_json(f"triage-{path.name.split('.')[0].lower()}", path.relative_to(self.scratch))

    def test_merge_in_every_format(self):
        self.run_program("gc-null-class-object", "java-deadlock", "--output", "json=report.json", cwd=self.scratch)
        for name in "text", "markdown", "junit", "sarif", "html":
            self.check_snapshot(f"merge.{name}", "merge", "report.json", "--format", name)

    def test_core_commands(self):
        self.check_text_and_json("threads", "threads", "java-deadlock/core.zst")
        self.check_text_and_json("classes", "classes", "gc-null-class-object/core.zst", "demo/*")
        self.check_text_and_json("trace", "trace", "vm-in-native-assertion/Snap.20270102.134539.4807.0004.trc.zst")
        self.check_text_and_json("shell", "shell", "gc-null-class-object/core.zst", "!gpinfo")

    def test_heap_commands(self):
        self.make_core("leak", name="leak")
        self.make_core("array-overrun", name="overrun")
        self.check_text_and_json("heap-histogram", "heap", "histogram", "leak")
        self.check_text_and_json("heap-suspects", "heap", "suspects", "leak")
        self.check_text_and_json("heap-check", "heap", "check", "overrun")
        address = self.query("heap", "suspects", "leak", cwd=self.scratch)["suspects"][0]["object"]["address"]
        self.check_text_and_json("heap-path", "heap", "path", "leak", address)
        for name, options in ("txt", []), ("json", ["--format", "json"]):
            self.check_snapshot(f"heap-export.{name}", "heap", "export", "leak", "-o", f"{name}.hprof", *options)
            self.check_snapshot(f"shrink.{name}", "shrink", "leak", "-o", f"{name}.core.zst", *options)

    def test_commands_without_a_dump(self):
        self.check_text_and_json("signatures", "signatures")
        self.check_text_and_json("layout-diff", "layout", "diff", "0.51.0", "0.60.0")
        self.check_snapshot("help.txt", "--help")
