"""What every command's output must respect: inputs, file modes, secrets and closed pipes."""
import os
import shutil
import stat
import subprocess

from harness import PROGRAM, ROOT, CommandTest, validate
from reports import FORMATS

CRASH = ROOT / "fixtures/crashes/glibc-heap-abort"
CORE = ROOT / "fixtures/cores/java-deadlock.core.zst"


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


class OutputTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.umask, os.umask(0o022))
        self.directory = self.scratch / "artifacts"
        self.directory.mkdir()
        self.log = self.directory / "console.log"
        shutil.copyfile(CRASH / "console.log", self.log)

    def save_report(self, name, *options):
        path = self.scratch / name
        self.run_program(self.log, "--output", f"json={path}", *options)
        return path


class InputProtectionTest(OutputTest):
    def assert_unchanged(self, path, *arguments, status=64, **options):
        content = path.read_bytes()
        self.assertIn(path.name, self.run_program(*arguments, status=status, **options).stderr)
        self.assertEqual(path.read_bytes(), content)

    def test_a_file_in_a_directory_is_not_replaced(self):
        self.assert_unchanged(self.log, self.directory, "-o", f"text={self.log}")

    def test_the_target_of_a_link_in_a_directory_is_not_replaced(self):
        target = self.log.rename(self.scratch / "target.log")
        self.log.symlink_to(target)
        self.assert_unchanged(target, self.directory, "-o", f"json={target}")

    def test_the_archive_of_a_named_entry_is_not_replaced(self):
        archive = self.scratch / "logs.tar"
        subprocess.run(["tar", "-cf", archive, "-C", self.directory, "console.log"], check=True)
        self.assert_unchanged(archive, f"{archive}!console.log", "-o", f"text={archive}")

    def test_redirected_input_is_not_replaced(self):
        with self.log.open() as stream:
            self.assert_unchanged(self.log, "-", "-o", f"text={self.log}", stdin=stream)

    def test_a_file_that_an_option_names_is_not_replaced(self):
        rules = self.scratch / "rules/own.json"
        rules.parent.mkdir()
        shutil.copyfile(ROOT / "plugins/example/rules.json", rules)
        for option, value in ("--rules", rules), ("--rules", rules.parent), ("--plugin", rules), ("--layout", rules):
            self.assert_unchanged(rules, self.log, option, value, "-o", f"json={rules}")

    def test_only_json_replaces_a_baseline(self):
        first, second = self.save_report("first.json"), self.save_report("second.json")
        baselines = "--baseline", first, "--baseline", second
        self.assert_unchanged(first, self.log, *baselines, "-o", f"html={first}")
        self.run_program(self.log, *baselines, "-o", f"json={first}")
        self.assertIn('"known"', first.read_text())

    def test_merge_replaces_only_a_report_that_it_read(self):
        known, new = self.save_report("known.json"), self.save_report("new.json")
        self.run_program("merge", known, new, "-o", f"json={known}")
        known.write_text("<<<<<<< HEAD\n" + known.read_text())
        self.assert_unchanged(known, "merge", known, new, "-o", f"json={known}", status=2)

    def test_a_report_in_the_directory_is_replaced_by_the_next_run(self):
        for name in FORMATS * 2:
            self.run_program(self.directory, "-o", f"{name}={self.directory}/report.{name}")

    def test_nothing_is_appended_to_an_input_through_a_descriptor(self):
        core = self.make_core("healthy")
        content = core.read_bytes()
        with core.open("ab") as stream:
            for command in ("layout", "export"), ("heap", "export"):
                self.run_program(*command, core, "-o", f"/dev/fd/{stream.fileno()}", status=64,
                                 pass_fds=[stream.fileno()])
        self.assertEqual(core.read_bytes(), content)

    def test_the_shell_does_not_replace_its_script(self):
        script = self.scratch / "script.txt"
        script.write_text(f"info proc > {script}\n")
        self.assert_unchanged(script, "shell", CORE, "-cmdfile", script, status=2)


class FileModeTest(OutputTest):
    def test_secrets_are_readable_by_the_owner_only(self):
        self.assertEqual(get_mode(self.save_report("report.json")), 0o644)
        self.assertEqual(get_mode(self.save_report("report.json", "--include-sensitive")), 0o600)
        self.run_program("merge", self.scratch / "report.json", "-o", f"html={self.scratch}/merged.html")
        self.run_program("heap", "export", self.make_core("healthy"), "-o", self.scratch / "heap.hprof")
        self.run_program("shell", CORE, "-c", "info proc > new", "-c", "info proc >> appended", cwd=self.scratch)
        for name in "merged.html", "heap.hprof", "new", "appended":
            self.assertEqual(get_mode(self.scratch / name), 0o600, name)

    def test_a_replacement_is_no_more_readable(self):
        for mode in 0o640, 0o600:
            self.save_report("report.json").chmod(mode)
            self.assertEqual(get_mode(self.save_report("report.json")), mode)


class CredentialTest(OutputTest):
    def test_a_thread_name_is_masked_by_every_command(self):
        core = self.make_core("healthy")
        content = core.read_bytes()
        name, secret_name = 'worker <1> "q"', "ab://b:QZX@cd "
        for encoding in "ascii", "utf-16-le":
            content = content.replace(name.encode(encoding), secret_name.encode(encoding))
        core.write_bytes(content)
        self.assertIn("QZX", self.run_program("shell", core, "!threads").stdout)
        for arguments in ["threads"], ["threads", "--format", "json"], ["shrink", "--list-strings"]:
            output = self.run_program(*arguments, core).stdout
            self.assertRegex(output, r"ab://\*+@cd")
            self.assertNotIn("QZX", output)

    def test_a_report_is_masked_unless_secrets_are_requested(self):
        javacore = self.scratch / "javacore.txt"
        original, = CRASH.glob("javacore*")
        content = subprocess.check_output(["zstd", "-dc", original])
        javacore.write_bytes(content.replace(b'"main"', b'"https://bob:QZX@host/?key=QZX"'))
        for name in FORMATS:
            output = self.run_program(javacore, "--format", name).stdout
            self.assertNotIn("QZX", output)
        self.assertIn("https://***@host/?***", self.run_program(javacore).stdout)
        report = self.scratch / "report.json"
        self.run_program(javacore, "--include-sensitive", "-o", f"json={report}")
        merged = validate(self.query("merge", report), "report")
        self.assertIn("QZX", merged["incidents"][0]["failure"]["thread"]["name"])


class ClosedPipeTest(OutputTest):
    def run_with_closed_pipe(self, *arguments):
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run([PROGRAM, *arguments], stdout=writing, stderr=subprocess.PIPE, text=True)
        os.close(writing)
        return done.returncode, done.stderr

    def test_commands_end_quietly(self):
        core = self.make_core("hooked-park")
        for arguments in (["classes", CORE], ["threads", CORE], ["trace", core], ["signatures"], ["--help"], [core],
                          ["heap", "histogram", core], ["heap", "export", core, "-o", "-"], ["layout", "export", core]):
            self.assertEqual(self.run_with_closed_pipe(*arguments), (0, ""), arguments)

    def test_a_gate_still_fails(self):
        self.assertEqual(self.run_with_closed_pipe(self.log, "--fail-on", "crash")[0], 1)

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([PROGRAM, self.log], stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 2)
        self.assertIn("cannot write", done.stderr)


class SchemaTest(OutputTest):
    def test_results_follow_their_schemas(self):
        validate(self.query("shrink", CORE, "--list-strings"), "shrink")
        validate(self.query("signatures"), "signatures")
        self.assertTrue(validate(self.query("layout", "diff", "0.15.1", "0.51.0"), "layout-diff")["changes"])

    def test_a_layout_as_text(self):
        text = self.run_program("layout", "export", "0.51.0", "--format", "text").stdout
        self.assertRegex(text, r"(?m)^J9VMThread.* \(\d+ bytes\)$")
        self.assertRegex(text, r"(?m)^  0x0008  struct J9JavaVM\* javaVM$")
