"""Advice fits the JVM's platform and release."""
import re

from crash_logs import LogTest, banner, crash, event, out_of_memory
from harness import ROOT

ULIMIT, HEAP_CHECK = "`ulimit", "heap check CORE"


def find_options(source):
    """The options in `source`, without their values, and with each suboption apart."""
    for option, suboptions in re.findall(r"(-X[A-Za-z][\w:+-]*)((?:,\w+)*)", re.sub(r'"\s*\n\s*"', "", source)):
        yield re.sub(r"\d+[kmgKMG]$|:$", "", option)
        yield from (f"{option.split(':')[0]}:{name}" for name in suboptions.split(",")[1:])
    yield from re.findall(r"TR_Disable\w+", source)


class AdviceTest(LogTest):
    def get_advice(self, log):
        incident = self.incident(log)
        return "\n".join([line for finding in incident["findings"] for line in finding["advice"]] +
                         incident["next_steps"])

    def test_every_advised_option_is_in_the_table(self):
        table = set(re.findall(r'OPTION\("(.*?)"', (ROOT / "src/signatures/advised_options.def").read_text()))
        sources = [*ROOT.glob("plugins/*.c"), *ROOT.glob("plugins/rules/*.json"), *ROOT.glob("src/signatures/*.c")]
        advised = {option for path in sources for option in find_options(path.read_text())}
        self.assertIn("-Xjit:disableIprofilerDataDisclaiming", advised)
        self.assertEqual(advised - table, set(), "find each option's first release tag, and add it to the table")

    def test_option_is_advised_only_where_the_release_has_it(self):
        log = "Assertion failed at /src/compiler/x/env/OMRCPU.cpp:9: self()->is_test(p)\n" + \
            crash("TRAP", state=0x5ffff, code=0xfffffffa)
        option, note = "TR_DisableOldVersionCPUDetectionTest", "requires OpenJ9 0.26.0"
        self.assertRegex(self.get_advice(log), f"{option}.*{note}")
        self.assertIn(option, self.get_advice(banner("0.26.0") + log))
        self.assertNotIn(note, self.get_advice(banner("0.26.0") + log))
        self.assertNotIn(option, self.get_advice(banner("0.23.0") + log))

    def test_commands_fit_the_operating_system(self):
        for expected in ULIMIT, HEAP_CHECK:
            self.assertIn(expected, self.get_advice(crash(state=0x2000f)))
            self.assertNotIn(expected, self.get_advice(crash(state=0x2000f, system="Windows 10")))
        self.assertNotIn(HEAP_CHECK, self.get_advice(crash(state=0x2000f, system="AIX 7.2")))
        thread_failure = out_of_memory("Failed to create a thread: retVal -1073741830, errno 11")
        self.assertIn(ULIMIT, self.get_advice(banner("0.51.0") + thread_failure))
        self.assertNotIn(ULIMIT, self.get_advice(banner("0.51.0").replace("Linux", "Windows 10") + thread_failure))

    def test_piped_core_gives_one_step(self):
        warning = 'JVMPORT030W /proc/sys/kernel/core_pattern setting "|/usr/share/apport/apport" specifies that the ' \
            "core dump is to be piped to an external program.\n"
        end = event("gpf").splitlines()[-1]
        steps = self.incident(crash().replace(end, warning + end))["next_steps"]
        core_steps = [step for step in steps if "has the core" in step or "core_pattern" in step]
        self.assertEqual([("/var/crash" in step) for step in core_steps], [True])

    def test_core_size_limit_is_advised_only_for_a_failed_system_dump(self):
        end = event("gpf").splitlines()[-1]
        for kind, expected in ("System", True), ("Java", False):
            log = crash().replace(end, f"JVMDUMP012E Error in {kind} dump: /srv/dump\n{end}")
            [step] = [step for step in self.incident(log)["next_steps"] if "could not write" in step]
            self.assertEqual(ULIMIT in step, expected)
