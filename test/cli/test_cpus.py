"""Real dumps from CPUs other than x86-64. The JVM's own log and javacore give the expected values."""
import re
import subprocess

from harness import ROOT, CommandTest

CPUS = ("aarch64", "ppc64le", "s390x")
RUNS = sorted(path for cpu in CPUS for path in (ROOT / "fixtures/cores" / cpu).iterdir())
CRASHES = [path for path in RUNS if path.name == "illegal-instruction"]
# The JVM faulted while it walked the failing thread's stack for this javacore.
STALE_JAVACORE_RUN = ROOT / "fixtures/cores/ppc64le/illegal-instruction"


def parse_javacore_stacks(path):
    """Maps each J9VMThread's address to its frames, as (method, line, is_compiled)."""
    text = subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout.decode(errors="replace")
    stacks = {}
    for block in re.split(r"^3XMTHREADINFO +", text, flags=re.MULTILINE):
        if header := re.match(r'".*" J9VMThread:(0x\w+)', block):
            frames = re.findall(r"^4XESTACKTRACE +at ([^(]+)\((?:\w+\.java:(\d+))?(.*)", block, re.MULTILINE)
            stacks[int(header[1], 16)] = [(method, int(line) if line else None, "Compiled Code" in suffix)
                                          for method, line, suffix in frames]
    return stacks


def convert_frames(java_stack):
    return [(f"{frame['class']}.{frame['method']}", frame["line"], frame["mode"] in ("compiled", "inlined"))
            for frame in java_stack]


class CpuTest(CommandTest):
    def get_incident(self, path):
        (incident,) = self.query(path)["incidents"]
        return incident

    def test_every_source_of_a_crash_gives_its_verdict(self):
        for directory in CRASHES:
            incidents = [self.get_incident(path) for path in (directory, *directory.iterdir())]
            with self.subTest(directory):
                self.assertEqual({(incident["vm"]["arch"], incident["findings"][0]["id"]) for incident in incidents},
                                 {(directory.parent.name, directory.name)})
                self.assertEqual(len({incident["failure"]["pc"] for incident in incidents}), 1)
                self.assertEqual([entry["code"] for entry in incidents[0]["diagnostics"]], ["core-shrunk"])

    def test_a_requested_dump_has_no_findings(self):
        for cpu in CPUS:
            incident = self.get_incident(ROOT / f"fixtures/cores/{cpu}/jit-transitions/core.zst")
            with self.subTest(cpu):
                self.assertEqual((incident["failure"]["kind"], incident["findings"]), ("none", []))

    def test_a_core_and_the_javacore_of_its_event_are_one_dump(self):
        # This javacore was written 14 seconds after the core.
        self.assertEqual(len(self.get_incident(ROOT / "fixtures/cores/aarch64/healthy")["threads"]["dumps"]), 1)

    def test_java_stacks_equal_the_javacore(self):
        for directory in RUNS:
            threads = self.query("threads", directory / "core.zst")["threads"]
            stacks = {int(thread["address"], 16): convert_frames(thread["java_stack"]) for thread in threads}
            expected = parse_javacore_stacks(directory / "javacore.txt.zst")
            if directory == STALE_JAVACORE_RUN:
                del expected[int(self.get_incident(directory)["failure"]["thread"]["address"], 16)]
            with self.subTest(directory):
                self.assertGreater(len(expected), 20)
                # An idle pool thread can end between the core and the javacore.
                self.assertEqual({address: stacks.get(address) for address in expected}, expected)

    def test_stacks_continue_below_jit_resolve_frames(self):
        thread_names = ("static-field", "static-call", "allocation", "virtual-call", "interface-call", "instance-field",
                        "monitor-enter", "synchronized-method", "jni-call", "async-check")
        for cpu in CPUS:
            threads = self.query("threads", ROOT / f"fixtures/cores/{cpu}/jit-transitions/core.zst")["threads"]
            stacks = {thread["name"]: convert_frames(thread["java_stack"]) for thread in threads}
            for name in thread_names:
                with self.subTest(cpu=cpu, thread=name):
                    self.assertEqual([(method, is_compiled) for method, _, is_compiled in stacks[name][-4:-2]],
                                     [("demo/Transitions$Caller.callVm", True), ("demo/Transitions$Caller.run", True)])

    def test_the_shell_names_a_transition_frame_as_jdmpview_does(self):
        # This thread waits for a synchronous compilation.
        core = ROOT / "fixtures/cores/s390x/jit-transitions/core.zst"
        self.assertIn("JIT generic transition frame: bp = 0x00000000002191E0",
                      self.run_program("shell", core, "-c", "!stackslots 0x219400").stdout)

    def test_a_stack_that_the_jvm_failed_to_walk_is_stale_unless_the_core_replaces_it(self):
        for path, expected in (STALE_JAVACORE_RUN / "javacore.txt.zst", (True, "run")), \
                (STALE_JAVACORE_RUN, (False, "leaf")):
            failure = self.get_incident(path)["failure"]
            self.assertEqual((failure["java_stack_stale"], failure["java_stack"][0]["method"]), expected)

    def test_registers_equal_the_log(self):
        for directory in CRASHES:
            core, log = ({(register["name"], register["value"])
                          for register in self.get_incident(directory / name)["failure"]["registers"]}
                         for name in ("core.zst", "console.log"))
            with self.subTest(directory):
                self.assertGreater(len(core), 8)  # shrink drops those that hold data
                self.assertLessEqual(core, log)

    def test_stack_of_a_crash_in_compiled_code(self):
        for cpu in CPUS:
            failure = self.get_incident(ROOT / f"fixtures/cores/{cpu}/illegal-instruction/core.zst")["failure"]
            with self.subTest(cpu):
                self.assertEqual(failure["compiled_method"], "demo/Faults.leaf(I)I")
                self.assertEqual([(frame["method"], frame["mode"]) for frame in failure["java_stack"][:2]],
                                 [("leaf", "compiled"), ("branch", "compiled")])
                self.assertEqual(failure["java_stack"][-1]["method"], "main")
