"""Made-up console logs in the JVM's forms, and a test that judges them."""
import json

from harness import CommandTest

SIGNALS = {"SEGV": ("Segmentation error", 11), "BUS": ("Bus error", 7), "ILL": ("Illegal instruction", 4),
           "TRAP": ("Unhandled trap", 5)}
JDK = "/opt/jdk/lib/default/"


def crash(signal="SEGV", state=0, code=1, address=0x18, module=JDK + "libj9vm29.so", frames=(), lines=(),
          rcx=0, rsp=0x7f0000100000, system="Linux 5.15.0", date=20250415):
    """A frame is "symbol@library", and its symbol may be empty."""
    name, number = SIGNALS[signal]
    backtrace = [f"{symbol and symbol + '+0x10'} (0x{0x7f1000001000 + 0x100 * i:016X} [{library}+0x{0x1000 + i:x}])"
                 for i, (symbol, library) in enumerate(frame.split("@") for frame in frames)]
    return "\n".join([
        "Unhandled exception",
        f"Type={name} vmState=0x{state:08x}",
        f"J9Generic_Signal_Number=00000018 Signal_Number={number:08x} Error_Value=00000000 Signal_Code={code:08x}",
        f"Handler1=00007F2000001000 Handler2=00007F2000002000 InaccessibleAddress={address:016X}",
        "RDI=0000000000000001 RSI=0000000000000002 RAX=0000000000000050 RBX=0000000000000004",
        f"RCX={rcx:016X} RDX=0000000000000000 R8=0000000000000000 R9=0000000000000000",
        f"RIP=00007F1000001000 GS=0000 FS=0000 RSP={rsp:016X}",
        *([f"Module={module}", "Module_base_address=00007F1000000000"] if module else []), *lines,
        f"Target=2_90_{date}_1 ({system})", "CPU=amd64 (4 logical CPUs) (0x100000000 RAM)",
        "----------- Stack Backtrace -----------", *backtrace, "-" * 39, event("gpf")])


def event(name, detail="", message=None):
    start = f'JVMDUMP055I Processing dump event "{name}", detail "{detail}", exception "{message}"' if message else \
        f'JVMDUMP039I Processing dump event "{name}", detail "{detail}"'
    return f'{start} at 2025/05/01 10:00:00 - please wait.\n' \
        f'JVMDUMP013I Processed dump event "{name}", detail "{detail}".\n'


def assertion(point, file, condition, before=""):
    return f"{before}\n10:00:00.000 0x15200    {point}    *   ** ASSERTION FAILED ** at /src/openj9/{file}:77: " \
        f"{condition}\n{event('traceassert')}"


def out_of_memory(message):
    return event("systhrow", "java/lang/OutOfMemoryError", message)


def banner(release):
    return f"Eclipse OpenJ9 VM (build openj9-{release}, JRE 17 Linux amd64-64-Bit Compressed References 20250415_1 " \
        "(JIT enabled, AOT enabled)\n"


class LogTest(CommandTest):
    def incident(self, log, *options):
        path = self.scratch / "console.log"
        path.write_text(log)
        return self.query("triage", path, *options)["incidents"][0]

    def assert_cause(self, log, wanted, *mentions, options=(), observed=()):
        """Demands that these are all the findings, and gives the cause."""
        findings = [finding for finding in self.incident(log, *options)["findings"]
                    if not finding["id"].startswith("unrecognized-")]
        self.assertEqual([(finding["id"], finding["role"]) for finding in findings],
                         [(wanted, "cause")] * bool(wanted) + [(other, "observation") for other in observed])
        for text in mentions:
            self.assertIn(text, json.dumps(findings))
        return findings[0] if wanted else None
