"""The shell as a program: its ways of taking commands, its pipes and files, its failures, and its terminal."""
import os
import pathlib
import pty
import re
import select
import signal
import sys

from harness import PROGRAM, ROOT, CommandTest, validate

sys.path.append(str(ROOT / "test/compare"))
from differences import DIFFERENCES, reconcile  # noqa: E402


class ShellTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.core = self.make_core("deadlock")

    def output(self, *commands, core=None, status=0):
        arguments = [word for command in commands for word in ("-c", command)]
        return self.run_program("shell", core or self.core, *arguments, status=status, cwd=self.scratch).stdout

    def errors(self, *commands, core=None):
        result = self.query("shell", core or self.core, input="\n".join(commands).encode(), status=2, cwd=self.scratch)
        return [answer["error"] for answer in validate(result, "shell")["commands"]]


class Scripts(ShellTest):
    def test_every_way_of_giving_commands_agrees(self):
        expected = self.output("!findvm", "!threads")
        self.assertRegex(expected, r"^> !findvm\n!j9javavm 0x\w+\n> !threads\n\t!stack 0x")
        text = "# a comment\n\n> !findvm\n  !threads"
        windows = ("\ufeff" + text + "\n").replace("\n", "\r\n")
        for saved in text.encode(), windows.encode(), windows.encode("utf-16-le"), windows.encode("utf-16-be"):
            script = self.scratch / "script"
            script.write_bytes(saved)
            self.assertEqual(self.run_program("shell", "-core", self.core, "-cmdfile", script).stdout, expected)
            self.assertEqual(self.run_program("shell", self.core, input=saved).stdout, expected)

    def test_one_command_is_not_echoed_and_the_notice_is_kept_apart(self):
        done = self.run_program("shell", self.core, "info", "thread")
        self.assertTrue(done.stdout.startswith(" process id: "))
        self.assertIn("passwords included", done.stderr)

    def test_a_failure_sets_the_status_and_the_script_goes_on(self):
        self.assertIn("!j9javavm", self.output("!j9class 0x10", "!findvm", status=2))
        self.assertEqual(self.errors("!j9class 0x10", "!findvm")[1], None)

    def test_quit_ends_the_script(self):
        self.assertNotIn("nonsense", self.output("!findvm", "QUIT", "nonsense"))

    def test_a_script_that_is_missing_or_binary_is_named(self):
        for script, message in ("absent", "absent: No such file"), (self.core, "not a command file"):
            self.assertIn(message, self.run_program("shell", self.core, "-cmdfile", script, status=2).stderr)


class Commands(ShellTest):
    def test_spellings(self):
        vm = self.output("!findvm").split()[1]
        expected = self.output(f"!j9javavm {vm}")
        for line in (f"!J9JavaVM {int(vm, 16)}", f"j9javavm {vm[2:]}", f"!j9javavm\u00a0({vm}-2*8)+0x10",
                     f"!j9javavm {vm} // demo/Shop.<init> > nothing"):
            self.assertEqual(self.output(line), expected)

    def test_every_printed_command_can_be_pasted_back(self):
        vm = self.output("!findvm").split()[1]
        printed = self.output(f"!j9javavm {vm}", "!threads stack", "!classforname *", "!methodforname *")
        commands = set(re.findall(r"!(?!j9x)\w+ 0x0*[1-9A-Fa-f]\w*", printed))
        self.assertGreater(len(commands), 30)
        self.output(*commands)

    def test_mistakes_are_explained(self):
        cases = {
            "!clasforname x": "did you mean !classforname?",
            "!j9vmthred 0x10": "did you mean !j9vmthread?",
            "info thred": "did you mean info thread?",
            "zzzzzz": "'help' lists them",
            "!SHRC stats": "jdmpview command that this shell does not support",
            "!allclasses": "use !classforname *",
            "!j9class": "usage: !j9class ADDRESS",
            "!j9class 0xZ": "'0xZ' is not a 64-bit number",
            "!j9class 0x1ffffffffffffffff": "is not a 64-bit number",
            "!j9x 0x10": "0x10 is not mapped",
            "!j9x 0xa0000000,ffffffffffff": "at most 16 MiB",
            "x/99999999999999999999gx a0000000": "at most 16 MiB",
            "!stack 0xa0000000": "there is no J9VMThread at 0xa0000000, which is: object of class",
            "!threads | sort": "'sort' is not a filter",
            "!threads | grep -E (": "is not a valid pattern",
            "!threads >": "one file name must follow",
        }
        for error, expected in zip(self.errors(*cases), cases.values(), strict=True):
            self.assertIn(expected, error)

    def test_memory_that_is_absent_says_why(self):
        cut = self.scratch / "cut"
        cut.write_bytes(self.core.read_bytes()[:-64])
        last = self.output("info mmap | grep truncated | tokens 2", core=cut).split()[0]
        self.assertIn("truncated", self.errors(f"hexdump {last} 1", core=cut)[0])
        code = self.output("info mmap | grep -E 'partly|not dumped' | tokens 2").split()[0]
        self.assertIn("is not in the dump", self.errors(f"hexdump {code} 1")[0])
        shrunk = ROOT / "fixtures/cores/gc-null-class-object.core.zst"
        for error in self.errors("print demo/Shop.password", "info class", "!gccheck", "x/j demo/Shop", core=shrunk):
            self.assertIn("shrunk", error)

    def test_locks_and_heap(self):
        self.assertEqual(self.output("deadlock").count("waiting for =>"), 2)
        self.assertRegex(self.output("!monitors objects"), r"Owner:\t!j9vmthread .*\n\tBlocking \(Enter Waiter\):\n")
        self.assertRegex(self.output("info thread *"), r"BLOCKED_ON_MONITOR_ENTER \n +waiting to enter: .* owner name")
        total = sum(row["instances"] for row in self.query("heap", "histogram", self.core)["classes"])
        self.assertIn(f"Total number of objects: {total}\n", self.output("info class"))
        self.assertIn("no problems", self.output("!gccheck"))
        self.assertIn(" 00000000a0000000 ", self.output("!dumpallregions"))

    def test_stacks_agree_with_the_threads_command_on_every_cpu(self):
        for cpu in "x86-64", "aarch64", "ppc64le", "s390x":
            core = self.make_core("healthy", "-c", cpu, name=cpu)
            expected = [f"{frame['class']}.{frame['method']}" for thread in self.query("threads", core)["threads"]
                        for frame in thread["java_stack"]]
            self.assertEqual(re.findall(r"!j9method \w+ +([^(]+)", self.output("!threads stack", core=core)), expected)
            self.assertEqual(re.findall(r"Method: ([^(]+)", self.output("!threads stackslots", core=core)), expected)


class PipesAndFiles(ShellTest):
    def test_filters(self):
        lines = self.output("!threads").splitlines(keepends=True)
        self.assertEqual(self.output("!threads|grep -i (M*N)"), lines[0])
        self.assertEqual(self.output("!threads | grep- main"), "".join(lines[1:]))
        self.assertEqual(self.output("!threads | grep -B 1 -A1 (4102)"), "".join(lines[1:4]))
        self.assertEqual(self.output("!threads | grep -E '410(0|1)'"), "".join(lines[:2]))
        self.assertEqual(self.output("!threads | grep main | charsfrom tid | charsto -keep ) | tokens -1,1..1"),
                         "(4100) 0x1004\n")

    def test_redirection(self):
        expected = self.output("!findvm")
        self.output("!threads > out", "!findvm >out", "!findvm >> 'out'")
        self.output("!j9class 0 > out", status=2)
        self.assertEqual((self.scratch / "out").read_text(), expected * 2)

    def test_the_dump_is_never_written_to(self):
        before = self.core.read_bytes()
        (self.scratch / "link").symlink_to(self.core)
        for error in self.errors("!findvm > core", "!findvm >> link", "!snapformat ./core"):
            self.assertIn("is an input of this session", error)
        self.assertEqual(self.core.read_bytes(), before)

    def test_no_other_artifact_is_replaced(self):
        (self.scratch / "Snap.trc").write_bytes(b"UTTH\0\0")
        self.assertIn("not a text file", self.errors("!snapformat Snap.trc")[0])
        self.assertEqual((self.scratch / "Snap.trc").read_bytes(), b"UTTH\0\0")

    def test_a_file_that_cannot_be_written_is_a_failure(self):
        self.assertEqual(self.errors("!findvm > /dev/full", "!findvm >> /dev/full", "!findvm > absent/out"),
                         ["/dev/full: No space left on device"] * 2 + ["absent/out: No such file or directory"])


class Terminal(ShellTest):
    def type(self, keys, expected):
        os.write(self.terminal, keys.encode())
        seen = b""
        while not re.search(expected.encode(), seen):
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], seen)
            seen += os.read(self.terminal, 4096)

    def wait_until_reading(self, pid):
        """libedit misses an interrupt that comes between its echo and its next read."""
        while pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] in "RD":
            os.sched_yield()

    def test_completion_history_and_interrupt(self):
        child, self.terminal = pty.fork()
        if not child:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execve(PROGRAM, [PROGRAM, "shell", self.core], {**os.environ, "TERM": "xterm", "HOME": self.scratch})
        self.addCleanup(os.close, self.terminal)
        self.type("", "> $")
        self.type("!classf\tdemo/Sh\t", "op$")
        self.type("\r", r"(?s)Found 1 class.*> $")
        self.type("nonsense\r", r"(?s)there is no command.*> $")
        self.type("abandoned", "abandoned")
        self.wait_until_reading(child)
        self.type("\x03", "\n> $")
        self.type("\x10\x10\r", r"(?s)Found 1 class.*> $")
        os.write(self.terminal, b"quit\r")
        self.assertEqual(os.waitpid(child, 0)[1], 0)
        self.assertEqual(list(self.scratch.iterdir()), [self.core])


class Documents(ShellTest):
    def test_the_manual_lists_what_is_here_and_what_is_lacking(self):
        manual = re.sub(r"\\f[BIRP]|\\[&%]", "", (ROOT / "man/j9triage-shell.7").read_text()).replace("\\-", "-")
        here, lacking = manual.split(".SH COMMANDS")[1].split(".SH WHAT JDMPVIEW HAS BESIDES")
        for section, listing in (here, self.output("help")), (lacking, self.output("help lacking")):
            names = re.findall(r"^  (info \w+|x/|\S+)", listing, re.M)
            self.assertGreater(len(names), 50)
            for name in names:
                self.assertRegex(section, rf"(?m)(^|\s){re.escape(name)}(?!\w)")

    def test_every_difference_that_the_comparison_allows_is_documented(self):
        tables = (ROOT / "docs/shell.md").read_text().split("## Differences")[1]
        documented = re.findall(r"^\| `([a-z-]+)` \|", tables, re.M)
        self.assertEqual(set(documented), {rule.name for rule in DIFFERENCES})

    def test_the_comparison_notices_a_wrong_value(self):
        vm = self.output("!findvm").split()[1]
        thread = self.output("!threads").split()[1]
        for command in f"!j9javavm {vm}", f"!stackslots {thread}", f"!stack {thread}", "!j9object 0xa0000000":
            ours = self.output(command).splitlines()
            theirs = [re.sub(r"0x0*([1-9A-Fa-f])", r"0x\1\1", line) for line in ours]
            self.assertNotEqual(*reconcile(command, ours, theirs)[:2])
