"""Files that release 0.1.0 wrote open whole. Its shrunk cores are those of fixtures/cores."""
import json
import subprocess

from harness import ROOT, CommandTest
from reports import FORMATS
from test_parity import CRASHES, list_sources

STORED = ROOT / "test/compatibility/0.1.0"


class CompatibilityTest(CommandTest):
    def extract_file(self, name):
        path = self.scratch / f"{name}.json"
        subprocess.run(["zstd", "-dqf", STORED / f"{name}.json.zst", "-o", path], check=True)
        return path

    def test_merge_keeps_every_member(self):
        path = self.extract_file("all-sources")
        stored, merged = json.loads(path.read_text())["incidents"], self.query("merge", path)["incidents"]
        self.assertEqual(len(stored), len(CRASHES))
        for incident in stored + merged:
            del incident["fingerprint"]
        self.assertEqual(merged, stored)
        for name in FORMATS:
            self.assertIn("gc-null-class-object", self.run_program("merge", path, "--format", name).stdout)

    def test_baselines_still_know_their_crashes(self):
        for name, kinds in (("all-sources", ("core", "log", "javacore")), ("cores", ("core",)), ("logs", ("log",)),
                            ("javacores", ("javacore",))):
            baseline = self.extract_file(name)
            for directory in CRASHES:
                paths = [list_sources(directory)[kind] for kind in kinds]
                with self.subTest(baseline=name, crash=directory.name):
                    self.run_program(*paths, "--baseline", baseline, "--fail-on", "new")

    def test_a_lone_snap_file_becomes_undetermined(self):
        path = self.extract_file("snap-only")
        self.assertEqual(json.loads(path.read_text())["incidents"][0]["failure"]["kind"], "none")
        report = self.query("merge", path, "--fail-on", "crash", status=1)
        self.assertEqual(report["incidents"][0]["failure"]["kind"], "undetermined")

    def test_a_descriptor_supplies_the_layouts(self):
        descriptor, core = self.extract_file("descriptor"), ROOT / "fixtures/cores/jit-vpic-masked-eyecatcher.core.zst"
        (incident,) = self.query(core, "--layout", descriptor)["incidents"]
        self.assertEqual(incident["vm"]["layout_source"], str(descriptor))
        self.assertEqual(incident["findings"][0]["id"], "jit-vpic-masked-eyecatcher")
