"""Which files become one incident."""
import jvm_text as text
from harness import CommandTest

OOM = "java/lang/OutOfMemoryError"


class CorrelationTest(CommandTest):
    def write(self, **files):
        for name, content in files.items():
            path = self.scratch / name.replace("_", "/")
            path.parent.mkdir(exist_ok=True)
            path.write_text(content)

    def assert_joined(self, *expected):
        incidents = self.query(self.scratch)["incidents"]
        prefix = len(str(self.scratch)) + 1
        self.assertCountEqual([" ".join(sorted(s["path"][prefix:] for s in i["sources"])) for i in incidents], expected)
        return incidents

    def test_files_fill_missing_facts(self):
        self.write(log=text.crash(), jc=text.javacore())
        (incident,) = self.assert_joined("jc log")
        self.assertEqual((incident["vm"]["release"], incident["failure"]["access"]), ("0.21.0", "write"))
        self.assertEqual([frame["symbol"] for frame in incident["failure"]["native_stack"]],
                         ["Codec::decode()", "Java_demo_Codec_decode", "ffi_call_unix64"])

    def test_one_pid_in_two_containers(self):
        self.write(log1=text.crash(pid=1), jc1=text.javacore(pid=1), log2=text.crash(pid=1, moment="12:28:10"),
                   jc2=text.javacore(pid=1, moment="12:28:10", start="2020/09/13 at 12:28:01:123"))
        self.assert_joined("jc1 log1", "jc2 log2")

    def test_one_pid_and_one_second_in_two_directories(self):
        self.write(a_log=text.crash(pid=1), a_jc=text.javacore(pid=1), b_log=text.crash(pid=1, pc=0x7F0000004444),
                   b_jc=text.javacore(pid=1, start="2020/09/13 at 12:26:41:123").replace("001234", "004444"))
        self.assert_joined("a/jc a/log", "b/jc b/log")

    def test_a_log_without_a_pid_joins_only_a_single_candidate(self):
        self.write(log=text.signal_block(), jc=text.javacore())
        self.assert_joined("jc log")
        self.write(other=text.javacore(pid=5))
        self.assert_joined("jc", "log", "other")

    def test_a_javacore_of_a_later_failure_supplies_no_stack(self):
        self.write(log=text.assertion(0x1000) + text.dump_event("traceassert"),
                   jc=text.javacore("traceassert", thread=0x2000))
        (incident,) = self.assert_joined("jc log")
        self.assertEqual((incident["vm"]["release"], incident["failure"]["java_stack"]), ("0.21.0", []))

    def test_a_core_joins_its_javacore_in_any_time_zone(self):
        self.make_core("healthy")
        self.write(jc=text.javacore("user", start="2020/09/13 at 17:56:40:000", moment="17:57:40"),
                   other=text.javacore("user", start="2020/09/13 at 12:26:40:001"))
        self.assert_joined("core jc", "other")

    def test_a_core_beside_a_silent_log(self):
        core = self.make_core("callback-recursion")
        self.write(log="Segmentation fault (core dumped)\n")
        self.assert_joined("core")
        self.run_program(core, self.scratch / "log")

    def test_the_core_of_the_failure_is_preferred(self):
        self.make_core("healthy", name="core.1")
        self.make_core("bad-receiver", name="core.2")
        (incident,) = self.assert_joined("core.1 core.2")
        self.assertEqual(incident["failure"]["kind"], "signal")

    def test_a_core_from_before_the_crash_does_not_hide_it(self):
        self.make_core("healthy", name=text.dump_name("core", moment="12:27:00"))
        crash = text.assertion() + text.dump_event("traceassert", number=2)
        self.write(log=text.dump_event("user", moment="12:27:00") + crash)
        (incident,) = self.query(self.scratch)["incidents"]
        self.assertEqual((incident["failure"]["kind"], len(incident["sources"])), ("assertion", 2))

    def get_kinds(self):
        return sorted(incident["failure"]["kind"] for incident in self.query(self.scratch)["incidents"])

    def test_restarts_a_quarter_of_an_hour_apart_are_two_jvms(self):
        self.write(log1=text.crash(pid=1), jc1=text.javacore(pid=1), log2=text.crash(pid=1, moment="12:42:40"),
                   jc2=text.javacore(pid=1, moment="12:42:40", start="2020/09/13 at 12:41:40:000"))
        self.assert_joined("jc1 log1", "jc2 log2")

    def test_different_crashes_with_one_pid_and_one_second_are_two_jvms(self):
        self.write(a_log=text.crash(pid=1, pc=0x7F0000004444), b_jc=text.javacore(pid=1))
        self.assert_joined("a/log", "b/jc")

    def test_a_crash_after_an_out_of_memory_error_is_reported_too(self):
        self.write(log=text.dump_event("systhrow", moment="12:27:00", detail=OOM) + text.signal_block()
                   + text.dump_event("gpf", number=2))
        self.assertEqual(self.get_kinds(), ["oom", "signal"])

    def test_two_cores_of_independent_failures_are_two_incidents(self):
        self.make_core("heap-oom", name="core.1")
        self.make_core("bad-receiver", name="core.2")
        self.assertEqual(self.get_kinds(), ["oom", "signal"])

    def test_the_core_of_an_out_of_memory_error_does_not_hide_a_later_crash(self):
        self.make_core("heap-oom", name=text.dump_name("core"))
        self.write(log=text.dump_event("systhrow", detail=OOM) + text.signal_block()
                   + text.dump_event("gpf", moment="12:50:00", number=2))
        self.assertEqual(self.get_kinds(), ["oom", "signal"])

    def test_repeats_of_an_out_of_memory_error_are_one_incident_for_each_kind(self):
        def error(number, message):
            event = text.dump_event("systhrow", moment=f"12:3{number}:00", number=number, detail=OOM)
            return event.replace('039I', '055I').replace('" at ', f'", exception "{message}" at ')
        self.write(log=error(1, "Java heap space") + error(2, "Java heap space") + error(3, "native memory exhausted"))
        messages = [incident["failure"]["oom_message"] for incident in self.query(self.scratch)["incidents"]]
        self.assertCountEqual(messages, ["Java heap space", "native memory exhausted"])

    def test_a_long_series_of_javacores_is_one_jvm(self):
        self.write(**{f"jc{index}": text.javacore("user", moment=f"13:{index // 60:02}:{index % 60:02}")
                      for index in range(100)})
        (incident,) = self.query(self.scratch)["incidents"]
        self.assertEqual(len(incident["sources"]), 100)
