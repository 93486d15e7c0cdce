"""Seeded properties of the CI gates, on real crashes."""
import random
import re
import subprocess

from harness import PROGRAM, CommandTest
from test_parity import CRASHES, list_sources

FAILURES = [directory for directory in CRASHES if directory.name != "java-deadlock"]
# In a log or javacore, where the first sign of the failure ends. A shorter log is that of a JVM that has not failed.
FIRST_EVIDENCE = re.compile(rb"(?:Unhandled exception|ASSERTION FAILED|Assertion failed|JVMDUMP0\d\dI).*\n")


def read_decompressed(path):
    return subprocess.run(["zstd", "-dcf", path], check=True, capture_output=True).stdout


class GatePropertyTest(CommandTest):
    def assert_gate_fails(self, *options):
        done = subprocess.run([PROGRAM, self.scratch / "artifacts", *options], capture_output=True, timeout=300)
        self.assertIn(done.returncode, (1, 2), done.stdout)

    def write_artifact(self, name, content):
        directory = self.scratch / "artifacts"
        directory.mkdir(exist_ok=True)
        for path in directory.iterdir():
            path.unlink()
        (directory / name).write_bytes(content)

    def check_truncations(self, name, content, minimum, generator):
        """Lengths are log-uniform, since what decides a verdict lies near the start."""
        span = len(content) - minimum
        for length in {minimum, len(content) - 1, *(minimum + int(span ** generator.random()) for _ in range(6)),
                       *(minimum + generator.randrange(span) for _ in range(2))}:
            with self.subTest(name=name, length=length):
                self.write_artifact(name, content[:length])
                self.assert_gate_fails("--fail-on", "crash")

    def test_no_truncation_of_a_real_artifact_passes(self):
        generator = random.Random(11)
        for directory in FAILURES:
            sources = list_sources(directory)
            log = sources["log"].read_bytes()
            self.check_truncations("console.log", log, FIRST_EVIDENCE.search(log).end(), generator)
            self.check_truncations("core.zst", sources["core"].read_bytes(), 0, generator)
            for path in sources["javacore"], *directory.glob("Snap*"):
                self.check_truncations(path.stem, read_decompressed(path), 0, generator)

    def test_no_truncation_of_a_whole_core_passes(self):
        generator = random.Random(12)
        for scene in "bad-receiver", "hooked-park", "heap-oom", "callback-recursion":
            self.check_truncations("core.dmp", self.make_core(scene).read_bytes(), 0, generator)

    def check_mutations(self, directory, mutate):
        log = list_sources(directory)["log"]
        baseline = self.scratch / "known.json"
        baseline.write_text(self.run_program(log, "--format", "json").stdout)
        self.run_program(log, "--baseline", baseline, "--fail-on", "new")
        generator = random.Random(13)
        for _ in range(8):
            mutated = mutate(log.read_text(), generator)
            self.write_artifact("console.log", mutated.encode())
            with self.subTest(directory.name):
                self.assertNotEqual(mutated, log.read_text())
                self.run_program(self.scratch / "artifacts", "--baseline", baseline, "--fail-on", "new", status=1)

    def test_no_mutation_of_a_faulting_address_is_known(self):
        def move_site(log, generator):
            pc = int(re.search(r"RIP=(\w+)", log)[1], 16)
            base = int(re.search(r"Module_base_address=(\w+)", log)[1], 16)
            moved = pc + generator.choice((1, 8, 0x40, 0x1000)) * generator.randrange(1, 16)
            log = log.replace(f"{pc:016X}", f"{moved:016X}").replace(f"+{pc - base:#x}]", f"+{moved - base:#x}]")
            # In one build, another address has another function or another offset in it.
            return re.sub(rf"^(\w+)\+(0x\w+)(?= \(0x{moved:016X})", lambda match: generator.choice(
                ("", "other_function+0x10", f"{match[1]}+{int(match[2], 16) + moved - pc:#x}")), log, flags=re.M)
        directories = [path for path in FAILURES if "\nModule=" in list_sources(path)["log"].read_text()
                       and path.name != "jit-assertion"]
        self.assertGreaterEqual(len(directories), 3)
        for directory in directories:
            self.check_mutations(directory, move_site)

    def test_no_mutation_of_an_assertion_or_a_message_is_known(self):
        def replace_with_random_word(word):
            return lambda log, generator: log.replace(word, "".join(generator.choices("ghijklmnop", k=8)))
        for name, word in (("vm-in-native-assertion", "inNative"), ("vm-in-native-assertion", "VMAccess"),
                           ("glibc-heap-abort", "double free detected"), ("java-heap-oom", "Java heap space")):
            self.check_mutations(FAILURES[0].with_name(name), replace_with_random_word(word))
