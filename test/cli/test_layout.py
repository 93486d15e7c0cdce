import json
import re

from harness import ROOT, CommandTest, validate


class Layout(CommandTest):
    def setUp(self):
        super().setUp()
        self.descriptor = self.scratch / "layout.json"
        self.core = self.make_core("null-class-object", "-d", self.descriptor)

    def test_a_descriptor_stands_in_for_the_blob(self):
        incident = self.query(self.core, "--layout", self.descriptor)["incidents"][0]
        self.assertEqual(incident["findings"][0]["id"], "gc-null-class-object")
        self.assertEqual(incident["vm"]["layout_source"], str(self.descriptor))

    def test_without_any_layout_the_report_says_what_to_give(self):
        self.assertIn("--layout", self.run_program("classes", self.core, status=2).stderr)
        self.assertIn("vm-unreadable", [item["code"] for item in self.query(self.core)["incidents"][0]["diagnostics"]])

    def test_an_exported_descriptor_reads_the_same(self):
        with_blob = self.make_core("healthy", "-c", "s390x", name="with")
        without = self.make_core("healthy", "-c", "s390x", "-d", self.descriptor, name="without")
        exported = self.scratch / "exported.json"
        self.run_program("layout", "export", with_blob, "--output", exported)
        validate(json.loads(exported.read_text()), "layout")
        exported.write_bytes(b"\xef\xbb\xbf" + exported.read_bytes().replace(b"\n", b"\r\n"))
        self.assertEqual(self.query("threads", without, "--layout", exported)["threads"],
                         self.query("threads", with_blob)["threads"])
        self.assertIn("exists", self.run_program("layout", "export", with_blob, "-o", exported, status=2).stderr)

    def test_a_wrong_descriptor_is_refused(self):
        text = self.descriptor.read_text()
        cases = {
            "do not match this core: J9": (ROOT / "structs/openj9-0.51.0.json").read_text(),
            "the core is of 0.20.0": text.replace('"0.20.0"', '"0.21.0"'),
            "format_version": text.replace('"format_version": 1', '"format_version": 2'),
            "J9Class.romClass": text.replace('"romClass": [8,', '"romClass": [-8,'),
            "line": text[:500],
        }
        for cause, content in cases.items():
            with self.subTest(cause):
                self.descriptor.write_text(content)
                result = self.run_program("threads", self.core, "--layout", self.descriptor, status=2)
                self.assertIn(cause, result.stderr)

    def test_diff(self):
        self.assertEqual(self.run_program("layout", "diff", "0.51.0", ROOT / "structs/openj9-0.51.0.json").stdout, "")
        self.assertIn("+ J9Class.constRefArrays:", self.run_program("layout", "diff", "0.51.0", "0.60.0").stdout)
        changes = self.query("layout", "diff", "0.15.1", self.descriptor)["changes"]
        self.assertIn({"type": "J9Class", "member": None, "before": "344 bytes", "after": "368 bytes"}, changes)

    def test_the_built_in_descriptors_have_every_type_that_is_read(self):
        declared = "".join(path.read_text() for path in (ROOT / "src/vm/fields").iterdir())
        wanted = set(re.findall(r"^(?:TYPE|FIELD|FIELD_AS)\((\w+)", declared, re.MULTILINE))
        for path in (ROOT / "structs").glob("openj9-*.json"):
            wanted -= validate(json.loads(path.read_text()), "layout")["types"].keys()
        self.assertEqual(wanted, set())
