"""The core, the log and the javacore of one real crash give the same facts."""
import itertools

from harness import ROOT, CommandTest

CRASHES = sorted(path for path in (ROOT / "fixtures/crashes").iterdir())
FACTS = ("vm.release", "vm.java_version", "vm.build_date", "vm.arch", "vm.os", "vm.pid", "vm.gc_policy",
         "vm.compressed_references", "vm.java_home", "failure.kind", "failure.event", "failure.signal", "failure.pc",
         "failure.fault_address", "failure.vm_state", "failure.vm_state_component", "failure.module",
         "failure.module_offset", "failure.module_owner", "failure.compiling", "failure.exception",
         "failure.oom_message", "failure.requested_bytes",
         "failure.abort_message", "failure.assertion.file", "failure.assertion.line",
         "failure.assertion.condition", "failure.thread.name", "failure.thread.address")
# Every source has these, so a reader that loses one cannot pass by saying nothing.
REQUIRED_FACTS = {"failure.kind", "failure.event", "vm.pid"}
# Two threads asserted, and the second wrote this javacore.
OTHER_FAILURE = ("vm-in-native-assertion", "javacore")


def get_fact(incident, path):
    for name in path.split("."):
        incident = incident and incident[name]
    return incident


def list_sources(directory):
    return {"core": ROOT / f"fixtures/cores/{directory.name}.core.zst", "log": directory / "console.log",
            "javacore": next(directory.glob("javacore*"))}


class ParityTest(CommandTest):
    def test_sources_agree_on_every_fact_that_they_share(self):
        for directory in CRASHES:
            incidents = {kind: self.query(path)["incidents"][0] for kind, path in list_sources(directory).items()
                         if (directory.name, kind) != OTHER_FAILURE}
            for fact in FACTS:
                values = {kind: get_fact(incident, fact) for kind, incident in incidents.items()}
                known = {value for value in values.values() if value is not None}
                with self.subTest(crash=directory.name, fact=fact):
                    self.assertLessEqual(len(known), 1, values)
                    self.assertFalse(fact in REQUIRED_FACTS and None in values.values(), values)

    def test_core_and_javacore_have_the_same_java_frames(self):
        # The JVM could not walk the stack of the thread with the corrupt receiver.
        for directory in (path for path in CRASHES if path.name != "jit-vpic-masked-eyecatcher"):
            stacks = [[(frame["class"], frame["method"]) for frame in incident["failure"]["java_stack"]]
                      for kind in ("core", "javacore")
                      for incident in self.query(list_sources(directory)[kind])["incidents"]]
            with self.subTest(directory.name):
                self.assertEqual(*stacks)

    def test_the_sources_are_one_incident(self):
        for directory in CRASHES:
            (incident,) = self.query(*list_sources(directory).values())["incidents"]
            self.assertEqual(incident["findings"][0]["id"], directory.name)

    def test_a_crash_known_from_its_core_is_known_from_its_other_files(self):
        baseline = self.scratch / "known.json"
        for directory, kind in itertools.product(CRASHES, ("log", "javacore")):
            if (directory.name, kind) == OTHER_FAILURE:
                continue
            sources = list_sources(directory)
            baseline.write_text(self.run_program(sources["core"], "--format", "json").stdout)
            with self.subTest(crash=directory.name, source=kind):
                self.run_program(sources[kind], "--baseline", baseline, "--fail-on", "new")
