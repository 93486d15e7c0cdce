import lzma
import os
import re
import subprocess

from harness import ROOT, CommandTest


class Usage(CommandTest):
    def test_version(self):
        self.assertRegex(self.run_program("--version").stdout, r"^j9triage \d+\.\d+\.\d+\n$")

    def test_a_library_is_loaded_on_first_use_and_its_absence_is_an_error(self):
        (self.scratch / "libarchive.so.13").touch()
        environment = {**os.environ, "LD_LIBRARY_PATH": str(self.scratch)}
        self.run_program(ROOT / "fixtures/cores/gc-null-class-object.core.zst", env=environment)
        log = self.scratch / "console.log.xz"
        log.write_bytes(lzma.compress(b"started\n"))
        self.assertIn("libarchive.so.13", self.run_program(log, status=2, env=environment).stderr)

    def test_help_of_a_command(self):
        self.assertIn("Usage: j9triage heap check", self.run_program("heap", "check", "--help").stdout)

    def test_wrong_usage_is_64(self):
        for words in [], ["--no-such-option", "x"], ["heap"], ["heap", "nothing", "x"]:
            with self.subTest(words):
                self.assertIn("--help", self.run_program(*words, status=64).stderr)

    def test_options_may_stand_before_the_command(self):
        self.assertIn('"threads"', self.run_program("--format", "json", "threads", self.make_core("healthy")).stdout)
        self.assertIn("text|json", self.run_program("threads", "x", "--format=xml", status=64).stderr)

    def test_option_spellings(self):
        core = self.make_core("healthy")
        for options in ["-j4"], ["-j", "4"], ["--jobs=4"], ["-jobs", "4"]:
            self.run_program(*options, core)
        self.assertIn("not '0'", self.run_program("-j0", core, status=64).stderr)
        self.assertIn("--no-such", self.run_program(core, "--no-such", status=64).stderr)
        self.assertIn("--jobs", self.run_program("--", "--jobs", status=2).stderr)

    def test_a_family_of_commands_lists_its_members(self):
        self.assertIn("'layout' requires a subcommand: export, diff", self.run_program("layout", status=64).stderr)

    def test_the_manual_has_every_command_and_option(self):
        manual = (ROOT / "man/j9triage.1").read_text().replace("\\-", "-")
        listing = self.run_program("--help").stdout.split("Commands:")[1].split("Options of")[0]
        commands = re.findall(r"^  ((?:heap |layout |known-issues )?[a-z]+)", listing, re.MULTILINE)
        self.assertGreater(len(commands), 10)
        for command in commands:
            self.assertIn(f".SS {command} ", manual)
            for option in re.findall(r"^  (?:-., )?(--[a-z-]+)", self.run_program(*command.split(), "-h").stdout, re.M):
                self.assertRegex(manual, f"(?m)^\\.B.* {option}\\b", command)

    def test_the_manuals_name_the_version(self):
        version = self.run_program("--version").stdout.strip()
        for page in (ROOT / "man").iterdir():
            self.assertRegex(page.read_text(), rf'(?m)^\.TH \S+ \d \d{{4}}-\d\d-\d\d "{version}"', page.name)

    def test_bash_completions(self):
        script = self.run_program("completions", "bash").stdout
        cases = {"hea": "heap", "heap s": "suspects", "threads --l": "--layout", "x --format sa": "sarif"}
        for line, expected in cases.items():
            driver = f"COMP_WORDS=(j9triage {line}); COMP_CWORD={len(line.split())}; _j9triage; echo ${{COMPREPLY[@]}}"
            output = subprocess.check_output(["bash", "-c", script + driver], cwd=self.scratch, text=True)
            self.assertEqual(output.strip(), expected)
