"""Console logs and javacores, as CI systems keep them."""
import json

import jvm_text as text
from harness import CommandTest


def each_line(log, change):
    return "".join(change(line) + "\n" for line in log.splitlines())


def wrapped(log, width):
    return each_line(log, lambda line: "\n".join(line[i:i + width] for i in range(0, len(line), width)))


DISGUISES = {
    "crlf": lambda log: log.replace("\n", "\r\n").encode(),
    "cr": lambda log: log.replace("\n", "\r").encode(),
    "byte-order mark": lambda log: log.encode("utf-8-sig"),
    "powershell": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 unmarked": lambda log: log.encode("utf-16-be"),
    "ebcdic": lambda log: log.encode("cp037").translate(bytes.maketrans(b"\x25\xba\xbb", b"\x15\xad\xbd")),
    "prefixes": lambda log: each_line(log, lambda line: f"[2025-01-02T03:04:05.678Z] app_1  | [ERR] {line}").encode(),
    "colours": lambda log: each_line(log, lambda line: f"\x1b[1;31m{line}\x1b[0m").encode(),
    "docker": lambda log: each_line(log, lambda line: json.dumps({"log": line + "\n", "stream": "stderr"})).encode(),
    "from a web page": lambda log: log.replace("  ", " \u00a0").replace(" in ", "\u00a0in ").encode(),
    "trailing blanks": lambda log: each_line(log, lambda line: line + "  ").encode(),
    "rotated with a hole": lambda log: bytes(100000) + log.encode(),
    "after a long line": lambda log: b"x" * 300000 + b"\n" + log.encode(),
}


class LogTest(CommandTest):
    def incidents(self, log):
        return self.query("-", input=log if isinstance(log, bytes) else log.encode())["incidents"]

    def only(self, log):
        (incident,) = self.incidents(log)
        return incident

    def assert_same(self, log, other):
        expected, got = self.only(log), self.only(other)
        self.assertEqual((got["vm"], got["failure"]), (expected["vm"], expected["failure"]))

    def test_a_crash_is_read_whole(self):
        incident = self.only("starting\n" + text.crash())
        failure = incident["failure"]
        self.assertEqual([failure[key] for key in ("kind", "signal", "pc", "fault_address", "access", "module")],
                         ["signal", "SIGSEGV", "0x7f0000001234", "0x10", "write", "libcodec.so"])
        self.assertEqual([frame["symbol"] for frame in failure["native_stack"]],
                         ["Codec::decode()", None, "ffi_call_unix64"])
        self.assertEqual([incident["vm"][key] for key in ("pid", "arch", "os")], [text.PID, "x86-64", "Linux"])
        self.assertEqual(incident["sources"][0]["line"], 3)

    def test_how_it_was_saved_makes_no_difference(self):
        logs = text.crash(), text.assertion() + text.dump_event("traceassert"), text.JIT_ASSERTION, text.javacore()
        for name, disguise in DISGUISES.items():
            for log in logs:
                with self.subTest(name, log=log[:20]):
                    self.assert_same(log, disguise(log))

    def test_hard_wrapping(self):
        for width in 72, 80:
            self.assert_same(text.crash(), wrapped(text.crash(), width))
            self.assert_same(text.assertion(), wrapped(text.assertion(), width))
        self.assertEqual([each["code"] for each in self.only(wrapped(text.crash(), 72))["diagnostics"]],
                         ["log-unwrapped"])

    def test_newest_first(self):
        log = "\n".join(reversed(text.crash().splitlines()))
        self.assert_same(text.crash(), log)
        self.assertEqual([each["code"] for each in self.only(log)["diagnostics"]], ["log-reversed"])

    def test_other_output_in_between(self):
        self.assert_same(text.crash(), each_line(text.crash(), lambda line: line + "\nserved id=12345678 SECRET"))

    def test_a_missing_start(self):
        failure = self.only(text.crash().split("\n", 2)[2])["failure"]
        self.assertEqual((failure["signal"], failure["vm_state"]), ("SIGSEGV", None))
        self.assertEqual(self.only(text.crash().splitlines()[-1])["failure"]["kind"], "signal")

    def test_a_number_that_is_cut_off_is_not_known(self):
        log = text.crash(fault=0x7F0012345678)
        self.assertIsNone(self.only(log[:log.index("12345678")])["failure"]["fault_address"])

    def test_jvms_in_a_row_stay_apart(self):
        restarts = text.crash(pid=1) + text.crash(pid=1, moment="12:28:00")
        self.assertEqual(len(self.incidents(restarts)), 2)
        self.assertEqual(len(self.incidents(text.signal_block() * 2)), 2)
        self.assertEqual(len(self.incidents(text.assertion() + text.assertion(moment="13:00:00"))), 2)

    def test_jvms_mixed_line_by_line_stay_apart(self):
        one, other = text.crash(pid=7), text.crash(pid=8, pc=0x7F0000004444, handler=0x7F0000510000, fault=0x20)
        for first, second in ("app_1 | ", "app_2 | "), ("", ""):
            log = "".join(f"{first}{a}\n{second}{b}\n" for a, b in zip(one.splitlines(), other.splitlines()))
            found = [(i["vm"]["pid"], i["failure"]["pc"], i["failure"]["fault_address"]) for i in self.incidents(log)]
            self.assertCountEqual(found, [(7, "0x7f0000001234", "0x10"), (8, "0x7f0000004444", "0x20")])

    def test_the_first_failure_of_a_jvm_counts(self):
        log = text.assertion() + text.assertion(0x2000, "gc/Other.cpp:5", "(false)") + text.dump_event("traceassert")
        failure = self.only(log)["failure"]
        self.assertEqual(failure["assertion"]["file"], "VMAccess.cpp")
        self.assertEqual([later["file"] for later in failure["later_assertions"]], ["Other.cpp"])
        log = text.dump_event("user", moment="12:27:00") + text.signal_block() + text.dump_event("gpf", number=2)
        self.assertEqual(self.only(log)["failure"]["kind"], "signal")

    def test_a_jit_assertion_and_its_trap_are_one(self):
        trap = text.crash().replace("Segmentation error vmState=0x00040000", "Unhandled trap vmState=0x000501ff")
        failure = self.only(text.JIT_ASSERTION + trap)["failure"]
        self.assertEqual((failure["kind"], failure["signal"], failure["assertion"]["message"]),
                         ("jit-assertion", "SIGTRAP", "node has no child"))

    def test_an_assertion_with_no_space_after_its_thread(self):
        failure = self.only(text.assertion(0x24ec400).replace("    j9vm.225", "omrport.359"))["failure"]
        self.assertEqual(failure["thread"]["address"], "0x24ec400")
        self.assertEqual(failure["assertion"]["tracepoint"], "omrport.359")

    def test_other_platforms(self):
        header = "Type=Segmentation error vmState=0x00000000\n"
        for values, expected in {
            "Windows_ExceptionCode=c0000005 J9Generic_Signal=00000004 ExceptionAddress=00007FF800001000\n"
            "InaccessibleReadAddress=0000000000000008\nRIP=00007FF800001000\nModule=C:\\jdk\\bin\\j9vm29.dll":
                ("x86-64", "Windows", "0x7ff800001000", "0x8", "j9vm29.dll"),
            "R0=0000000000000001\nPC=0000FFFF00001000 SP=0000FFFF00002000 PSTATE=0000000060000000":
                ("aarch64", "Linux", "0xffff00001000", None, None),
            "R0=0000000000000001\nNIP=00003FFF00001000 DAR=0000000000000018\nCPU=ppc64le (8 logical CPUs)":
                ("ppc64le", "Linux", "0x3fff00001000", "0x18", None),
            "R0=0000000000000001\nIAR=0900000000001000 LR=0900000000002000":
                ("ppc64", "AIX", "0x900000000001000", None, None),
            "gpr0=0000000000000001\npsw0=0785240180000000 psw1=000000001A001000":
                ("s390x", "z/OS", "0x1a001000", None, None),
            "EDI=00000001\nEIP=10001000": ("x86", None, "0x10001000", None, None),
        }.items():
            incident = self.only(header + values)
            vm, failure = incident["vm"], incident["failure"]
            place = failure["pc"], failure["fault_address"], failure["module"]
            self.assertEqual((vm["arch"], vm["os"], *place), expected)

    def test_what_explains_a_failure_is_kept_and_nothing_else(self):
        slot = "0000000000001000: Invalid class pointer in thread main\n0000000000001000:\tO-Slot=0000000000002000\n"
        self.assertEqual(len(self.only("SECRET\n" + slot + text.assertion())["failure"]["messages"]), 2)
        incident = self.only("SECRET free(): invalid pointer\n" + text.dump_event("abort"))
        self.assertEqual(incident["failure"]["abort_message"], "free(): invalid pointer")
        self.assertNotIn("SECRET", json.dumps(incident))
        late = slot.replace("Invalid class pointer", "Unhandled exception while validating object in stack frame")
        self.assertEqual(len(self.only(text.crash() + late)["failure"]["messages"]), 2)

    def test_out_of_memory(self):
        event = text.dump_event("systhrow", detail="java/lang/OutOfMemoryError")
        thrown = "java.lang.OutOfMemoryError: Java heap space\n\tat java.base/java.util.Arrays.copyOf(Arrays.java:9)\n"
        failure = self.only(event + thrown * 3)["failure"]
        self.assertEqual(failure["oom_message"], "Java heap space")
        self.assertEqual([(f["class"], f["line"]) for f in failure["java_stack"]], [("java/util/Arrays", 9)])
        self.assertIsNone(self.only(event + "java.lang.OutOfMemoryError: SECRET\n")["failure"]["oom_message"])

    def test_a_symbol_after_the_module_s_address(self):
        line = "Module_base_address=00007F0000000000"
        symbol = " Symbol=decode\nSymbol_address=00007F0000001200"
        log = text.signal_block().split("Target")[0].replace(line, line + symbol)
        failure = self.only(log)["failure"]
        self.assertEqual((failure["module_offset"], failure["native_stack"][0]["symbol"]), ("0x1234", "decode"))

    def test_a_bad_return_address_after_a_crash_is_fallout(self):
        line = "*** Invalid JIT return address 0000000000000010 in 00007F0000000020\n"
        self.assertEqual(self.only(line)["failure"]["messages"], [line.strip()])
        self.assertEqual(self.only(text.signal_block() + line)["failure"]["messages"], [])
        log = text.signal_block() + line + text.assertion(place="vm/swalk.c:9")
        self.assertEqual(self.only(log)["failure"]["kind"], "signal")

    def test_a_piped_core_gives_advice(self):
        piped = 'JVMPORT030W /proc/sys/kernel/core_pattern setting "|/bin/keeper" specifies that it is to be piped\n'
        incident = self.only(text.signal_block() + text.dump_event("gpf", between=piped))
        self.assertIn("core_pattern", " ".join(incident["next_steps"]))

    def test_a_javacore_is_read_whole(self):
        incident = self.only(text.javacore(locks=text.DEADLOCK))
        vm, failure = incident["vm"], incident["failure"]
        self.assertEqual([vm[key] for key in ("release", "java_version", "gc_policy", "compressed_references")],
                         ["0.21.0", 8, "balanced", True])
        self.assertEqual([(library["name"], library["agent"]) for library in vm["libraries"]],
                         [("libprobe.so", True), ("libcodec.so", False)])
        self.assertEqual([frame["symbol"] for frame in failure["native_stack"]],
                         ["Codec::decode()", "Java_demo_Codec_decode"])
        self.assertEqual([(frame["method"], frame["line"], frame["mode"]) for frame in failure["java_stack"]],
                         [("decode", None, "native"), ("tax", 66, "compiled"), ("run", None, "interpreted")])
        self.assertEqual([(step["thread"], step["how"]) for step in incident["deadlocks"][0]["steps"]],
                         [('a "b"', "synchronizer"), ("c", "monitor")])
        self.assertNotIn("SECRET", json.dumps(incident))
        self.assertEqual(incident["diagnostics"], [])

    def test_a_cut_off_javacore_is_partial(self):
        self.run_program("-", "--fail-on", "partial", input=text.javacore()[:900].encode(), status=1)

    def test_a_large_file_reads_as_it_does_from_a_pipe(self):
        log, lines = "", []
        for pid, megabytes in enumerate((3, 9, 0.1, 17), start=100):
            log += "nothing of note\n" * int(megabytes * 65536)
            lines.append(log.count("\n") + 2)
            log += text.crash(pid=pid)
        path = self.scratch / "large.log"
        path.write_text(log)
        for incidents in self.query(path)["incidents"], self.incidents(log):
            self.assertEqual(sorted((each["sources"][0]["line"], each["vm"]["pid"]) for each in incidents),
                             list(zip(lines, range(100, 104))))
