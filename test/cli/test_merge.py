"""Saved reports, baselines, output files and exit statuses."""
import json
import shlex
import subprocess

from harness import PROGRAM
from reports import FORMATS, ReportTest, crash, finding, full_incident, incident, native, validate_report

KNOWN = crash("log", native("libcodec.so", 0x10), path="known.log", findings=[finding("third-party-native-crash")])
UNEXPLAINED = crash("log", native("libj9vm29.so", 0x20), path="other.log")
HEALTHY = incident("core", "none")
UNDETERMINED = incident("snap", "undetermined")
TRUNCATED = {**incident("core", "none", path="cut"), "diagnostics": [{"code": "cut", "message": "cut", "damage": True}]}
LOG = """Unhandled exception
Type=Segmentation error vmState=0x00040000
J9Generic_Signal_Number=00000018 Signal_Number=0000000b Error_Value=00000000 Signal_Code=00000001
RIP={pc:016X} GS=0000 FS=0000 RSP=00007F1021C00000
Module=/srv/libcodec.so
Module_base_address={base:016X}
Target=2_90_20250415_1 (Linux 6.1.0)
CPU=amd64 (2 logical CPUs) (0x100000000 RAM)
"""


class MergeTest(ReportTest):
    def test_a_map_under_parallel_and_a_merge_equal_one_run(self):
        directories = [self.scratch / f"job-{number}" for number in range(7)]
        for number, directory in enumerate(directories):
            directory.mkdir()
            base = 0x7f0000000000 + (number << 24)
            (directory / "console.log").write_text(LOG.format(base=base, pc=base + 0x1000 + number % 3))
        (directories[2] / "core.1.dmp").write_bytes(b"")
        subprocess.run(["parallel", f"{shlex.quote(str(PROGRAM))} --format json {{}} >{{}}.json", ":::", *directories],
                       capture_output=True)
        saved = [f"{directory}.json" for directory in reversed(directories)]
        for form in FORMATS:
            self.assertEqual(self.run_program("merge", *saved, "--format", form, status=2).stdout,
                             self.run_program("triage", *directories, "--format", form, status=2).stdout, form)
        report = validate_report(self.query("triage", *directories, status=2))
        self.assertEqual([group["count"] for group in report["groups"]], [3, 2, 2])

    def test_order_and_repeats_change_nothing(self):
        twin = {**KNOWN, "vm": {"pid": 2}}
        first, second = self.save(KNOWN, HEALTHY), self.save(UNEXPLAINED, twin)
        merged = self.run_program("merge", first, second, "--format", "json").stdout
        self.assertEqual(len(json.loads(merged)["incidents"]), 4)
        self.assertEqual(self.run_program("merge", second, first, first, "--format", "json").stdout, merged)
        self.assertEqual(self.run_program("merge", "-", "--format", "json", input=merged.encode()).stdout, merged)

    def test_fail_on(self):
        baseline = ["--baseline", self.save(KNOWN)]
        for conditions, incidents, status in (
                ("crash", [HEALTHY], 0), ("crash", [KNOWN], 1), ("new", [KNOWN, HEALTHY], 0), ("new", [UNEXPLAINED], 1),
                ("unknown", [KNOWN, HEALTHY], 0), ("unknown", [UNEXPLAINED], 1), ("partial", [KNOWN], 0),
                ("crash", [UNDETERMINED], 1), ("new", [UNDETERMINED], 1), ("unknown", [UNDETERMINED], 1),
                ("hang", [HEALTHY, KNOWN], 0), ("hang", [full_incident()], 1),
                ("new,partial", [TRUNCATED], 1), ("crash,new,unknown,partial", [], 0)):
            with self.subTest(conditions):
                options = [*baseline, "--fail-on", conditions]
                self.assertTrue(self.render("text", *incidents, options=options, status=status))
        self.render("text", KNOWN, options=["--fail-on", "new"], status=1)

    def test_new_groups_come_first(self):
        report = self.merge(HEALTHY, KNOWN, UNEXPLAINED, options=["--baseline", self.save(KNOWN)])
        self.assertEqual([(group["status"], report["incidents"][group["example"]]["sources"][0]["path"])
                          for group in report["groups"]],
                         [("new", "other.log"), ("known", "known.log"), ("new", "core")])

    def test_a_bad_input_outranks_a_condition_and_the_report_is_written(self):
        done = self.run_program("merge", self.save(KNOWN), "absent.json", "--fail-on=crash", "--format=json", status=2)
        self.assertIn("absent.json: No such file", done.stderr)
        self.assertEqual(len(validate_report(json.loads(done.stdout))["incidents"]), 1)

    def test_several_outputs_from_one_run(self):
        saved = self.save(full_incident())
        self.run_program("merge", saved, *(f"--output={form}={self.scratch / form}" for form in FORMATS))
        for form in FORMATS:
            self.assertEqual((self.scratch / form).read_text(), self.render(form, full_incident()))

    def test_a_baseline_can_grow_in_place(self):
        baseline = self.save(KNOWN)
        self.run_program("merge", baseline, self.save(UNEXPLAINED), "--output", f"json={baseline}")
        self.assertEqual(len(json.loads(baseline.read_text())["groups"]), 2)

    def test_mistakes_write_nothing(self):
        saved, page = self.save(KNOWN), self.scratch / "page.html"
        before = saved.read_text()
        for options, status, message in (
                (["--fail-on", "old"], 64, "'old'"), (["--output", "pdf=x"], 64, "FORMAT=FILE"),
                (["--output", "report.json"], 64, "FORMAT=FILE"), (["--output", f"text={page}"], 64, "twice"),
                (["--output", f"text={saved}"], 64, "overwrite"), (["--baseline", "absent.json"], 2, "absent.json"),
                (["--output", f"json={self.scratch}/absent/x"], 2, "cannot write")):
            done = self.run_program("merge", saved, "--output", f"html={page}", *options, status=status)
            self.assertIn(message, done.stderr)
            self.assertEqual((done.stdout, page.exists(), saved.read_text()), ("", False, before))

    def test_what_is_no_report_is_refused_by_name(self):
        path = self.scratch / "bad.json"
        for content, message in (
                (b"", "empty"), (b"{", "line 1"), (b"[]", "no schema_version"), (b'{"x": ' + b"[" * 9999, "depth"),
                ("{}".encode("utf-16"), "no schema_version"), (b'{"schema_version": 2}', "upgrade"),
                (b'{"schema_version": 1}', ".incidents is missing"),
                (b'{"schema_version": 1, "incidents": [1]}', ".incidents[0] is not an object"),
                (b'{"schema_version": 1, "incidents": [{"failure": {"kind": "oom"}, "findings": 3}]}',
                 "findings is not a list")):
            path.write_bytes(content)
            for arguments in [path], [self.save(KNOWN), "--baseline", path]:
                stderr = self.run_program("merge", *arguments, status=2).stderr
                self.assertIn("bad.json", stderr)
                self.assertIn(message, stderr)

    def test_a_baseline_saved_on_windows(self):
        path = self.save(KNOWN)
        text = json.dumps(json.loads(path.read_text()), indent=1)
        for encoding in "utf-8-sig", "utf-16":
            path.write_text(text, encoding=encoding, newline="\r\n")
            self.assertEqual(self.query("merge", path, "--baseline", path)["groups"][0]["status"], "known")

    def test_any_value_anywhere_is_shown_or_refused(self):
        def mutate(node, value):
            yield value
            for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
                for inner in mutate(node[key], value):
                    changed = node.copy()
                    changed[key] = inner
                    yield changed
        for value in None, "", -1, 2 ** 62, [[]], {}:
            paths = []
            for number, one in enumerate(mutate(full_incident(), value)):
                paths.append(self.scratch / f"{number}.json")
                paths[-1].write_text(json.dumps({"schema_version": 1, "incidents": [one]}))
            outputs = [f"--output={form}={self.scratch / form}" for form in FORMATS]
            report = self.query("merge", *paths, *outputs, status=2)
            self.assertTrue(report["failed_inputs"])
            self.assertTrue(report["incidents"] or isinstance(value, (list, dict)))
