"""Each signature on a log that matches, and on look-alikes that must not."""
import json
import re

from crash_logs import JDK, LogTest, assertion, banner, crash, event, out_of_memory
from harness import ROOT

GC, JIT, JVMTI = JDK + "libj9gc29.so", JDK + "libj9jit29.so", JDK + "libj9jvmti29.so"
LIBC, CODEC = "/lib/x86_64-linux-gnu/libc.so.6", "/srv/app/libcodec.so"
UPGRADE, EXCLUDE = "Upgrade", "exclude={"
BAD_SLOT = """0000000000015200: Misaligned object in thread worker-7
0000000000015200:\tO-Slot=0000000000123900
0000000000015200:\tO-Slot value=0000000000001001
0000000000015200:\tmethod=00000000001F2BF8 (demo/Shop.tax([BZ)I) ({})"""
JAVACORE = """0SECTION       TITLE subcomponent dump routine
1TISIGINFO     Dump Event "user" (00004000) received
0SECTION       LOCKS subcomponent dump routine
2LKMONINUSE      sys_mon_t:0x00007F0000000100 infl_mon_t: 0x00007F0000000180:
3LKMONOBJECT       java/lang/Object@0x00000000FFF00010: Flat locked by "left" (J9VMThread:0x1000), entry count 1
3LKWAITERQ            Waiting to enter:
3LKWAITER                "right" (J9VMThread:0x2000)
{}0SECTION       THREADS subcomponent dump routine
"""
DEADLOCK = """1LKDEADLOCK    Deadlock detected !!!
2LKDEADLOCKTHR  Thread "left" (0x0000000000001000)
3LKDEADLOCKWTR    is waiting for:
4LKDEADLOCKOBJ      java/lang/Object@0x00000000FFF00020
3LKDEADLOCKOWN    which is owned by:
2LKDEADLOCKTHR  Thread "right" (0x0000000000002000)
3LKDEADLOCKWTR    which is waiting for:
4LKDEADLOCKOBJ      java/lang/Object@0x00000000FFF00010
3LKDEADLOCKOWN    which is owned by:
2LKDEADLOCKTHR  Thread "left" (0x0000000000001000)
"""


class UpstreamBugTest(LogTest):
    def test_gc_null_class_object(self):
        null_index = 0x007fffffffb00000
        self.assert_cause(crash(state=0x20011, code=0x80, module=GC, rcx=null_index, date=20200416),
                          "gc-null-class-object")
        self.assert_cause(crash(state=0x20011, module=GC), "gc-crash")

    def test_jit_vpic_masked_eyecatcher(self):
        self.assert_cause(crash(module=JIT, rcx=0x99669900, address=0x99669ac0), "jit-vpic-masked-eyecatcher")
        self.assert_cause(crash(module=JIT, rcx=0x99669900, address=0x99669930, state=0x514ff), "jit-compile-crash")
        self.assert_cause(crash(module=JIT, rcx=0x99669966), None)

    def test_vm_in_native_assertion(self):
        self.assert_cause(assertion("j9vm.225", "VMAccess.cpp", "(!(vmThread->inNative))"), "vm-in-native-assertion")
        self.assert_cause(assertion("j9vm.225", "VMAccess.cpp", "((vmThread)->publicFlags & 0x20)"), None)

    def test_jvmti_stale_jmethodid(self):
        frames = ["jvmtiGetMethodDeclaringClass@libj9jvmti29.so", "sample@libprofiler.so"]
        self.assert_cause(crash(state=0x40000, module=JVMTI, frames=frames), "jvmti-stale-jmethodid")
        self.assert_cause(crash(state=0x40000, module=CODEC, frames=["sample@libcodec.so", *frames]),
                          "third-party-native-crash")

    def test_jvmti_callback_recursion(self):
        turn = ["on_entry@libagent.so", "jvmtiHookMethodEnter@libj9jvmti29.so", "J9HookDispatch@libj9hookable29.so"]
        log = crash(module="/srv/libagent.so", frames=["@libagent.so"], address=0x7f00000ffff8)

        def with_turns(count):
            lines = [f"{frame.replace('@', f'+0x10 (0x00007F100000{i + 2}000 [')}+0x{i + 2}000])\n"
                     for i, frame in enumerate(turn)]
            return log.replace("-" * 39, "".join(lines) * count + "-" * 39)
        self.assert_cause(with_turns(20), "jvmti-callback-recursion")
        self.assert_cause(with_turns(2), "native-stack-overflow")


class JitTest(LogTest):
    def test_jit_compile_crash(self):
        log = crash(state=0x507ff, module=JIT, lines=["Method_being_compiled=demo/Shop$1.tax([B)I"])
        self.assert_cause(log, "jit-compile-crash",
                          "`'-Xjit:exclude={demo/Shop$1.tax([B)I},dontInline={demo/Shop$1.tax([B)I}'`")
        self.assert_cause(crash(module=JIT), None)

    def test_jit_assertion(self):
        text = "Assertion failed at /src/openj9/runtime/compiler/il/Node.cpp:12: child\nVMState: 0x000507ff\n" \
            "\tno child\ncompiling demo/Shop.tax()I at level: warm\n"
        trap = crash("TRAP", state=0x507ff, code=0xfffffffa, module=LIBC)
        self.assertEqual(self.assert_cause(text + trap, "jit-assertion", "Node.cpp:12", "no child",
                                           "exclude={demo/Shop.tax()I}")["confidence"], "certain")
        self.assertEqual(self.assert_cause(trap, "jit-assertion")["confidence"], "likely")
        self.assert_cause(assertion("j9jit.5", "runtime/compiler/Hook.cpp", "(x)"), None)

    def test_jit_compiled_code_crash(self):
        self.assert_cause(crash(module=None, lines=["Compiled_method=demo/Shop.tax()I"]), "jit-compiled-code-crash",
                          EXCLUDE + "demo/Shop.tax()I}")
        stub = crash(module=None, lines=["Compiled_method=unknown (In JIT code segment 00007F10 but no method found)"])
        self.assertNotIn(EXCLUDE, json.dumps(self.assert_cause(stub, "jit-compiled-code-crash")))
        self.assert_cause(crash(module=None), None)

    def test_invalid_jit_return_address(self):
        message = "*** Invalid JIT return address 0000000001234560 in 00007F0000001000"
        self.assert_cause(assertion("j9vm.249", "swalk.c", "((0 ))", message), "invalid-jit-return-address",
                          "0x1234560")
        self.assert_cause(assertion("j9vm.249", "growstack.cpp", "((0 ))"), None)
        fallout = crash().replace("JVMDUMP013I", message + "\nJVMDUMP013I")
        self.assert_cause(fallout, None)

    def test_illegal_instruction(self):
        cause = self.assert_cause(crash("ILL", module=None, lines=["Compiled_method=demo/Shop.tax()I"]),
                                  "illegal-instruction", "demo/Shop.tax()I", "-Xnoaot")
        self.assertNotIn("AVX", json.dumps(cause))
        self.assert_cause(crash("TRAP"), None)


class CollectorTest(LogTest):
    def test_gc_crash(self):
        self.assert_cause(crash(state=0x2000f, module=GC), "gc-crash", "garbage collector crashed (scavenging)")
        line = "Object 0000000000001000 not in heap range [00000000FC000000,0000000100000000)"
        self.assert_cause(assertion("j9mm.141", "MarkingScheme.hpp", "((false))", line), "gc-crash",
                          "not in heap range")
        self.assert_cause(crash(module=GC), None)

    def test_gc_bad_stack_slot(self):
        def log(mode):
            return assertion("j9mm.479", "RootScanner.hpp", "((MM_StackSlotValidator(1).validate(env)))",
                             BAD_SLOT.format(mode))
        self.assert_cause(log("JIT"), "gc-bad-stack-slot", "worker-7", EXCLUDE + "demo/Shop.tax([BZ)I}")
        self.assertNotIn(EXCLUDE, json.dumps(self.assert_cause(log("Interpreted"), "gc-bad-stack-slot")))
        self.assert_cause(assertion("j9mm.479", "RootScanner.hpp", "((false))"), "gc-crash")

    def test_gc_bad_class_eyecatcher(self):
        for condition in "((false && ((UDATA)0x99669966 == clazz->eyecatcher)))", "((clazz)->eyecatcher == 0x99669966)":
            self.assert_cause(assertion("j9mm.107", "Marking.hpp", condition), "gc-bad-class-eyecatcher")
        self.assert_cause(crash(state=0x20002, module=GC, rcx=0x99669966), "gc-crash")


class NativeTest(LogTest):
    def test_third_party_native_crash(self):
        entry = "Java_demo_Codec_read@libcodec.so"
        cause = self.assert_cause(crash(module=CODEC, frames=["decode@libcodec.so", entry]),
                                  "third-party-native-crash", "Java_demo_Codec_read", "null pointer")
        self.assertEqual(cause["culprit"], "libcodec.so")
        self.assert_cause(crash(state=0x40000, module=LIBC, frames=["memcpy@libc.so.6", entry]),
                          "third-party-native-crash")
        self.assert_cause(crash(state=0x40000, frames=["getStringUTFChars@libj9vm29.so", entry]),
                          "third-party-native-crash")
        self.assert_cause(crash(state=0x40000, frames=["findClass@libj9vm29.so"]), None)
        self.assert_cause(crash(frames=["resolve@libj9vm29.so", "bytecodeLoopCompressed@libj9vm29.so", entry]), None)
        self.assert_cause(crash(state=0x20019, module=GC, frames=["@libj9gc29.so", entry]), "gc-crash")

    def test_native_stack_overflow(self):
        self.assert_cause(crash(module=CODEC, code=2, address=0x7f00000ffff8), "native-stack-overflow", "-Xmso")
        self.assert_cause("java.lang.StackOverflowError: operating system stack overflow\n", "native-stack-overflow")
        self.assert_cause("java.lang.StackOverflowError\n" + crash(address=0x7f0000900000), None)
        self.assert_cause(crash(module=None, address=0x7f00000ffff8, lines=["Compiled_method=demo/Shop.tax()I"]),
                          "jit-compiled-code-crash")

    def test_sigbus_unbacked_mapping(self):
        self.assert_cause(crash("BUS", code=2, state=0x507ff, module=JIT), "sigbus-unbacked-mapping")
        self.assert_cause(banner("0.46.0") + crash("BUS", code=2), "sigbus-unbacked-mapping", UPGRADE + " to 0.48.0",
                          "working directory")
        self.assertNotIn(UPGRADE, json.dumps(self.incident(banner("0.48.0") + crash("BUS", code=2))["findings"]))
        self.assert_cause(crash("BUS", code=0x80), None)
        self.assert_cause(crash("BUS", code=2, system="Mac OS X 14.5"), None)

    def test_glibc_heap_abort(self):
        for message in "free(): invalid pointer", "double free or corruption (!prev)", "corrupted size vs. prev_size":
            self.assert_cause(f"{message}\n{event('abort')}", "glibc-heap-abort", message)
        self.assert_cause(f"java: codec.c:12: decode: Assertion `frame' failed.\n{event('abort')}", None)
        self.assert_cause(event("abort"), None)

    def test_glibc_heap_abort_in_a_javacore(self):
        def javacore(*symbols):
            frames = [f"4XENATIVESTACK               {symbol}+0x10 (0x00007F100000{i}000 [libc.so.6+0x{i}000])\n"
                      for i, symbol in enumerate(symbols, 1)]
            return '1TISIGINFO     Dump Event "abort" (00020000) received\n1XMCURTHDINFO  Current thread\n' \
                "3XMTHREADINFO3           Native callstack:\n" + "".join(frames)
        self.assert_cause(javacore("gsignal", "abort", "__libc_free"), "glibc-heap-abort")
        self.assert_cause(javacore("gsignal", "abort", "__assert_fail"), None)

    def test_port_memory_tag_corruption(self):
        self.assert_cause(assertion("omrport.359", "omrmemtag.c", "((memoryCorruptionDetected))"),
                          "port-memory-tag-corruption")
        self.assert_cause(assertion("omrport.12", "omrmem32helpers.c", "((heap != NULL))"), None)


class VirtualMachineTest(LogTest):
    def test_verifier_message_crash(self):
        frames = ["decodeStackFrameDataFromStackMapTable@libj9vrb29.so", "generateJ9RtvExceptionDetails@libj9vrb29.so"]
        log = crash(state=0x40000, module=JDK + "libj9vrb29.so", frames=frames)
        self.assert_cause(banner("0.49.0") + log, "verifier-message-crash", "-XX:-VerifyErrorDetails", UPGRADE)
        self.assertNotIn(UPGRADE, json.dumps(self.assert_cause(banner("0.51.0") + log, "verifier-message-crash")))
        self.assert_cause(crash(module=JDK + "libj9vrb29.so", frames=["simulateStack@libj9vrb29.so"]), None)

    def test_extended_npe_message_crash(self):
        frames = ["simulateStack@libj9vm29.so", "getNPEMessage@libj9vm29.so", "JVM_GetExtendedNPEMessage@libjvm.so"]
        self.assert_cause(crash(state=0x40000, frames=frames), "extended-npe-message-crash",
                          "-XX:-ShowCodeDetailsInExceptionMessages")
        self.assert_cause(crash(state=0x40000, frames=frames[:1]), None)

    def test_shared_cache_failure(self):
        corrupt = 'JVMSHRC442E Shared cache "app" is corrupt. Corruption code is -1.\n'
        self.assert_cause(corrupt + event("corruptcache"), "shared-cache-failure", "destroyAll")
        self.assert_cause(crash(state=0x80001, module=JDK + "libj9shr29.so"), "shared-cache-failure")
        self.assert_cause(crash(state=0x2000f, module=GC).replace("JVMDUMP013I", corrupt + "JVMDUMP013I"), "gc-crash",
                          observed=["shared-cache-failure"])
        self.assert_cause("JVMSHRC005I No shared class caches available\n" + crash(), None)

    def test_the_three_kinds_of_out_of_memory_error(self):
        self.assert_cause(out_of_memory("Java heap space"), "java-heap-oom", "-Xmx")
        self.assert_cause(out_of_memory("native memory exhausted"), "native-oom", "NATIVEMEMINFO")
        self.assert_cause(out_of_memory("Failed to create a thread: retVal -1073741830, errno 11"),
                          "thread-create-failure", "EAGAIN")
        for other in None, "unable to create native thread":
            self.assert_cause(out_of_memory(other), None)

    def test_java_deadlock(self):
        self.assert_cause(JAVACORE.format(DEADLOCK), None, "left", "right", observed=["java-deadlock"])
        self.assert_cause(JAVACORE.format(""), None)


class VerdictTest(LogTest):
    def test_unknown_cause_lists_what_to_collect(self):
        steps = " ".join(self.incident(crash())["next_steps"])
        for expected in "core", "javacore", "-Xint":
            self.assertIn(expected, steps)
        self.assertIn("message", " ".join(self.incident(out_of_memory(None))["next_steps"]))
        self.assertEqual(self.incident(event("user"))["next_steps"], [])

    def test_every_signature_is_listed_explained_and_tested(self):
        signatures = self.query("signatures")["signatures"]
        listing = self.run_program("signatures").stdout
        sources = [*ROOT.glob("test/cli/*.py"), *ROOT.glob("test/*/*_test.c")]
        tested = {word for path in sources for word in re.findall(r'"([a-z0-9-]+)"', path.read_text())}
        for signature in signatures:
            self.assertIn(signature["id"], listing)
            self.assertIn(signature["id"], tested)
            self.assertIn(signature["explanation"],
                          " ".join(self.run_program("signatures", signature["id"]).stdout.split()))
        self.assertIn("no signature 'nope'", self.run_program("signatures", "nope", status=64).stderr)
