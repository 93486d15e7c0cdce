"""What maintainers dictated in two public threads, typed into the shell on shrunk cores of the same crashes."""
import re
import subprocess

from harness import PROGRAM, ROOT, CommandTest

CORES = ROOT / "fixtures/cores"


class Dialogue(CommandTest):
    def open(self, core):
        """Keeps one shell running, as the next command depends on the last answer."""
        self.shell = subprocess.Popen([PROGRAM, "shell", core], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                      stderr=subprocess.STDOUT, text=True, cwd=self.scratch)
        self.addCleanup(self.shell.communicate)

    def ask(self, command, may_fail=False):
        self.shell.stdin.write(f"{command}\n!findvm | tokens 1\n")
        self.shell.stdin.flush()
        lines = []
        while lines[-2:] != ["> !findvm | tokens 1\n", "!j9javavm\n"]:
            lines.append(self.shell.stdout.readline())
            self.assertTrue(lines[-1], "the shell has ended")
        answer = "".join(lines[:-2]).split(f"> {command}\n")[1]
        if not may_fail:
            self.assertNotIn("j9triage: ", answer)
        return answer

    def pick(self, pattern, text):
        self.assertRegex(text, pattern)
        return re.search(pattern, text)[1]


class NullClassObject(Dialogue):
    """https://github.com/eclipse-openj9/openj9/issues/10541"""
    core = CORES / "gc-null-class-object.core.zst"

    def find_the_bad_class(self):
        registers = self.ask("!gpinfo")
        self.assertRegex(registers, r"^Failing Thread: !j9vmthread 0x\w+\nFailing Thread ID: 0x\w+ \(\d+\)\ngpInfo:\n")
        address = "0x" + self.pick(r"RBX=(\w+00)\b", registers)
        self.assertRegex(self.ask(f"!j9x {address}"), r"^0x\w{8} :  0000000099669966 \w{16} \[ f\.f\.{5}.{8} \]")
        bad = self.ask(f"!j9class {address}")
        self.assertIn("0x30: struct J9Object* classObject = !j9object 0x0000000000000000\n", bad)
        self.assertIn("0x38: volatile UDATA initializeStatus = 0x0000000000000003 (3)\n", bad)
        self.assertIn("Class name: demo/Logger\n", bad)
        self.assertIn("fields in demo/Logger", self.ask(self.pick(r"use (!j9statics \w+)", bad)))
        self.assertIn("fields in demo/Logger", self.ask(self.pick(r"use (!j9classshape \w+)", bad)))
        self.assertIn("(size=0 - 1 for skipped resolve method)", self.ask(f"!j9vtables {address}"))
        return bad

    def find_a_good_copy(self):
        copies = self.ask("!classforname demo/Logger")
        self.assertIn("Found 28 class(es) named demo/Logger", copies)
        classes = [self.ask(line) for line in copies.splitlines() if line.startswith("!j9class")]
        return next(text for text in classes if "initializeStatus = 0x0000000000000003" not in text)

    def test_dialogue(self):
        self.open(self.core)
        bad, good = self.find_the_bad_class(), self.find_a_good_copy()
        self.ask("!snapformat > SnapFormat.txt")
        self.assertRegex((self.scratch / "SnapFormat.txt").read_text(), r"\n\d\d:\d\d:\d\d\.\d{9} .0x\w+ j9mm\.\d+")
        rom_classes = [self.pick(r"romClass = !j9romclass (\w+)", text) for text in (bad, good)]
        self.assertNotEqual(*rom_classes)
        for address in rom_classes:
            self.assertIn("J9SRP(J9UTF8) className = !j9utf8 0x", self.ask(f"!j9romclass {address}"))
            self.assertIn("Class Name: demo/Logger\n", self.ask(f"!dumpromclass {address}"))
        loader = self.ask(self.pick(r"classLoader = (!j9classloader \w+)", bad))
        self.assertIn("// demo/ChildFirstLoader\n", self.ask(self.pick(r"classLoaderObject = (!j9object .*)", loader)))
        self.assertRegex(self.ask("!classloaderssummary"), r"demo/ChildFirstLoader +, 27 +, 54 +, 108 ")
        answer = self.ask(self.pick(r"classObject = (!j9object \w+)", good))
        for field in "protectionDomain", "codesource", "location", "path":
            answer = self.ask(self.pick(rf"; {field} = (!fj9object \w+)", answer))
        self.assertRegex(answer, r'(?s)^J9VMJavaLangString at 0x\w+ \{\n.*\n"/.*\.jar"\n\}')


class MaskedEyecatcher(Dialogue):
    """https://github.com/eclipse-openj9/openj9/issues/11179"""
    core = CORES / "jit-vpic-masked-eyecatcher.core.zst"

    def find_the_return_address(self, stack_pointer):
        for line in self.ask(f"x/12k {stack_pointer}").splitlines():
            if "compiled code of" in line:
                slot, value = line.split()[:2]
                return int(slot, 16) + 8, int(value, 16)
        self.fail("no return address is on the stack")

    def test_jitstack(self):
        self.open(self.core)
        registers = self.ask("!gpinfo")
        thread = self.pick(r"!j9vmthread (\w+)", registers)
        sp, pc = self.find_the_return_address(self.pick(r"RSP=(\w+)", registers))
        walk = self.ask(f"!jitstack {thread},{sp:#x},{pc:#018x}")
        self.assertIn(f"<{thread[2:]}> *** BEGIN STACK WALK, flags = 01000001 walkThread = 0x", walk)
        self.assertRegex(walk, rf"JIT frame: bp = 0x\w+, pc = 0x{pc:016X}, unwindSP = 0x{sp:016X}, cp = ")
        self.assertEqual(re.findall(r"Method: demo/([\w.]+)", walk),
                         ["BadReceiver.storeEnd", "BadReceiver.parse", "BadReceiver.run", "Scenario.main"])
        self.assertIn("*** END STACK WALK", walk)
        slots = self.ask(f"!jitstackslots {thread},{sp:#x},{pc:#x}")
        self.assertRegex(slots, r"Bytecode index = \d+, inlineDepth = 0, PC offset = 0x")
        self.assertIn("// demo/BadReceiver.storeEnd(", self.ask(f"!jitmetadatafrompc {pc:#x}"))
        self.assertIn("STACK_CORRUPT", self.ask(f"!jitstack {thread},{sp - 8:#x},{pc:#x}", may_fail=True))
