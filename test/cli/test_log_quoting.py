"""Text in a log that is not the JVM's: other programs' on the same line, and j9triage's own reports."""
import json

import jvm_text as text
from console_case import ConsoleTest

STARTUP = "JVMSHRC226E Error opening shared class cache file\n" \
    "JVMJ9VM015W Initialization error for library j9shr29(11): JVMJ9VM009E J9VMDllMain failed\n"
LOGS = (
    text.signal_block() + text.dump_event("gpf", between="JVMDUMP027W The requested heapdump has not been produced.\n"),
    "Type=Segmentation error vmState=0x00050080\nMethod_being_compiled=demo/Shop.tax(I)I\nSymbol=decode\n",
    "Bad scan type for object pointer 00000000FF903298\n" + text.assertion(),
    text.assertion(condition="((isValid(a, b"),
    "*** Invalid JIT return address 0000000000000010 in 00007F0000000020\n",
    text.JIT_ASSERTION,
    "free(): invalid pointer\n" + text.dump_event("abort"),
    "java.lang.OutOfMemoryError: Java heap space\n\tat demo.Shop.tax(Shop.java:9)\n",
    STARTUP,
    "0000000000001000: Invalid class pointer in thread main\n0000000000001000:\tO-Slot=0000000000002000\n",
    "1XHEXCPCODE    Signal_Number: 0000000B\n1XHEXCPMODULE  Module: /my jdk/lib/libj9vm29.so\n",
    "JVMJNCK044E JNI error in CallIntMethod: Method is static\nJVMJNCK077E Error detected in demo/Codec.decode()I\n",
    "org.eclipse.openj9.criu.SystemCheckpointException: Could not dump the JVM processes, err=-52\n",
    "Out of memory: Killed process 77 (java) total-vm:900kB\n",
)


class QuotingTest(ConsoleTest):
    def test_text_after_the_jvm_s_is_not_shown(self):
        for log in LOGS:
            kinds = self.get_kinds(log)
            for suffix in " SECRET", " user=SECRET", '","SECRET"', ";SECRET", "\tSECRET", " https://a:SECRET@b":
                with self.subTest(log[:40], suffix=suffix):
                    incidents = self.get_incidents(log.replace("\n", suffix + "\n"))
                    self.assertNotIn("SECRET", json.dumps(incidents))
                    self.assertEqual([incident["failure"]["kind"] for incident in incidents], kinds)

    def test_commands_and_option_values_are_not_shown(self):
        lines = ("JVMDUMP012E Error in Tool dump: /bin/send file SECRET\n"
                 'JVMPORT030W /proc/sys/kernel/core_pattern setting "|/bin/upload -k SECRET" specifies that\n'
                 "JVMJ9VM085W Malformed option: '-Dname=SECRET'\n")
        log = text.dump_event("gpf", between=lines)
        self.assertEqual(self.get_failure(log)["messages"],
                         ["JVMDUMP012E Error in Tool dump",
                          'JVMPORT030W /proc/sys/kernel/core_pattern setting "|/bin/upload ***" specifies that',
                          "JVMJ9VM085W Malformed option: '-Dname=***'"])
        self.assertEqual(self.get_incident(log, "--include-sensitive")["failure"]["messages"], lines.splitlines())

    def test_quoted_report_is_no_failure_and_hides_none(self):
        self.get_incidents("filler\n".join(LOGS).replace("filler\n", "filler\n" * 200))
        reports = {name: self.run_program(self.scratch, "--format", name).stdout
                   for name in ("text", "markdown", "json", "sarif", "junit", "html")}
        for name, report in reports.items():
            for prefix in "", "[12:00:00] ":
                with self.subTest(name, prefix=prefix):
                    def add_prefix(log):
                        return "".join(prefix + line for line in log.splitlines(keepends=True))
                    self.assertEqual(self.get_kinds(add_prefix("build started\n" + report)), [])
                    for log, kind in (text.crash(), "signal"), (STARTUP, "startup"), (text.assertion(), "assertion"):
                        self.assertEqual(self.get_kinds(add_prefix("build started\n" + report + log)), [kind])
