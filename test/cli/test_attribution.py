"""A verdict names the responsible code, and claims no more than the evidence shows."""
import json

from crash_logs import JDK, LogTest, assertion, crash, event

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
CALL_OUT = ["ffi_call_unix64@libj9vm29.so", "bytecodeLoopCompressed@libj9vm29.so"]
JNA_DISPATCH = ["ffi_call@libffi.so.8", "Java_com_sun_jna_Native_invokeLong@libjnidispatch.so", *CALL_OUT]
JNA_FRAMES = ["com/sun/jna/Native.invokeLong(Native Method)", "com/sun/jna/Function.invoke(Function.java:1)",
              "com/sun/proxy/$Proxy0.strlen(Bytecode PC:16)", "shop/Labels.measure(Labels.java:9)"]
CORRUPTION = "Such heap corruption"
CPU_ADVICE = "another CPU"


def build_javacore(module, native_frames, java_frames, thread="main", dump_event="gpf"):
    lines = [f'1TISIGINFO     Dump Event "{dump_event}" (00002000) received']
    if module:
        lines += ["1XHEXCPCODE    Signal_Number: 0000000B", f"1XHEXCPMODULE  Module: {module}"]
    lines += ["1XMCURTHDINFO  Current thread", f'3XMTHREADINFO      "{thread}" J9VMThread:0x1000, state:R, prio=5',
              "3XMTHREADINFO3           Java callstack:",
              *(f"4XESTACKTRACE                at {frame}" for frame in java_frames),
              "3XMTHREADINFO3           Native callstack:"]
    for index, (symbol, library) in enumerate((frame.split("@") for frame in native_frames), 1):
        lines.append(f"4XENATIVESTACK               {symbol}+0x10 (0x00007F100000{index}000 [{library}+0x{index}000])")
    return "\n".join(lines) + "\n"


class ForwardingFrameTest(LogTest):
    def test_jna_call_into_libc_names_the_function_and_the_application(self):
        javacore = build_javacore(LIBC, ["__strlen_avx2@libc.so.6", *JNA_DISPATCH], JNA_FRAMES)
        cause = self.assert_cause(javacore, "foreign-call-crash", "native function strlen")
        self.assertEqual(cause["culprit"], "shop/Labels.measure")

    def test_jna_call_in_a_log_blames_no_dispatcher(self):
        log = crash(state=0x40000, module=LIBC, frames=["strlen@libc.so.6", *JNA_DISPATCH])
        self.assertIsNone(self.assert_cause(log, "foreign-call-crash", "native function strlen")["culprit"])

    def test_jna_call_into_a_library_names_both(self):
        javacore = build_javacore("/srv/libcodec.so", ["decode@libcodec.so", *JNA_DISPATCH], JNA_FRAMES)
        cause = self.assert_cause(javacore, "third-party-native-crash", "shop/Labels.measure")
        self.assertEqual(cause["culprit"], "libcodec.so")

    def test_foreign_function_api_downcall(self):
        frames = ["openj9/internal/foreign/abi/InternalDowncallHandler.invokeNative(Native Method)",
                  "java/lang/invoke/LambdaForm$MH/0x1.invoke(LambdaForm$MH)", "shop/Labels.measure(Labels.java:9)"]
        self.assert_cause(build_javacore(LIBC, ["strlen@libc.so.6", *CALL_OUT], frames), "foreign-call-crash",
                          "shop/Labels.measure called the native function strlen")

    def test_library_that_uses_libffi_is_the_suspect(self):
        log = crash(module="/usr/lib/libffi.so.8", frames=["ffi_call@libffi.so.8", "emit@libgobject-2.0.so.0"])
        self.assertEqual(self.assert_cause(log, "third-party-native-crash")["culprit"], "libgobject-2.0.so.0")

    def test_native_method_without_a_frame_of_its_own(self):
        def build(method):
            return build_javacore(LIBC, ["memcpy@libc.so.6", *CALL_OUT], [f"{method}(Native Method)"])
        self.assert_cause(build("shop/Scale.weigh"), "third-party-native-crash", "native method shop/Scale.weigh")
        self.assert_cause(build("java/util/zip/Inflater.inflate"), None)

    def test_free_through_jna_blames_no_dispatcher(self):
        javacore = build_javacore(None, ["abort@libc.so.6", "free@libc.so.6", *JNA_DISPATCH], JNA_FRAMES,
                                  dump_event="abort")
        findings = self.incident(javacore)["findings"]
        self.assertEqual((findings[0]["id"], findings[0]["culprit"]), ("glibc-heap-abort", None))
        self.assertIn("shop/Labels.measure", json.dumps(findings[0]))

    def test_unsafe_access_names_the_caller(self):
        def build(method):
            return build_javacore(JDK + "libj9vm29.so", [], [f"{method}(Native Method)", "shop/Pool.read(Pool.java:3)"])
        self.assertEqual(self.assert_cause(build("sun/misc/Unsafe.getLong"), "unsafe-access-crash")["culprit"],
                         "shop/Pool.read")
        self.assert_cause(build("sun/misc/Unsafe.park"), None)


class AssertionTest(LogTest):
    def test_gc_assertion_is_corruption_only_if_about_an_object(self):
        for file, condition, message in [
            ("Sweep.cpp", "((false && (objectModel.isDeadObject((omrobjectptr_t)freeEntry))))", ""),
            ("Other.cpp", "((false))", "Bad scan type for object pointer 00000000FF903298"),
            ("ScavengerDelegate.cpp", "((false))", ""),
        ]:
            self.assert_cause(assertion("j9mm.107", file, condition, message), "gc-crash", CORRUPTION)
        for file, condition in [("MemorySubSpace.cpp", "((false))"), ("Heap.cpp", "((false && (0 == size % page)))"),
                                ("Scavenger.cpp", "((false && (env->_referenceObjectBuffer->isEmpty())))")]:
            cause = self.assert_cause(assertion("j9mm.141", file, condition), "gc-assertion", file)
            self.assertNotIn(CORRUPTION, cause["summary"])

    def test_shared_cache_assertion(self):
        self.assert_cause(assertion("j9shr.1012", "CompositeCache.cpp", "((a == b))"), "shared-cache-failure",
                          "CompositeCache.cpp:77")

    def test_cpu_feature_mismatch_advises_no_exclusion(self):
        for file, variable in ("J9CPU.cpp", "TR_DisableCPUDetectionTest"), ("OMRCPU.cpp", "TR_DisableOldVersionCPU"):
            log = f"Assertion failed at /src/compiler/x/env/{file}:9: self()->supports_feature_test(feature)\n" \
                "VMState: 0x0005ffff\ncompiling demo/Shop.tax()I at level: cold\n"
            cause = self.assert_cause(log, "jit-cpu-feature-mismatch", variable)
            self.assertNotIn("demo/Shop.tax", json.dumps(cause))

    def test_missing_stack_map_names_the_method(self):
        lines = "JVMCDRT000E Unable to locate JIT stack map - aborting VM\n" \
            "JVMCDRT001E Method: demo/Shop.tax(I)I (0000000000A00DE8)"
        self.assert_cause(assertion("j9codertvm(j9ji.110", "jswalk.c", "((0 ))", lines), "jit-stack-map-missing",
                          "exclude={demo/Shop.tax(I)I}")
        self.assert_cause(assertion("j9codertvm(j9ji.110", "jswalk.c", "((frame != NULL))"), None)

    def test_assertion_without_a_signature_is_explained(self):
        for tracepoint, condition, expected in [
            ("j9vm.227", "((vmThread)->publicFlags & J9_PUBLIC_FLAGS_VM_ACCESS)",
             "is in the VM core. It checks that the thread holds VM access"),
            ("j9vm.228", "(0 == ((vmThread)->publicFlags & J9_PUBLIC_FLAGS_VM_ACCESS))", "does not hold VM access"),
            ("j9bcu.5", "((NULL != romClass))", "class file reader. It checks that a pointer is not null"),
            ("j9jvmti.5", "((0 ))", "JVMTI implementation. It checks that this code path is never reached"),
        ]:
            [finding] = self.incident(assertion(tracepoint, "a.c", condition))["findings"]
            self.assertEqual((finding["id"], finding["role"]), ("unrecognized-assertion", "observation"))
            self.assertIn(expected, finding["summary"])


class SignalTest(LogTest):
    def test_sigill_in_a_system_library_is_not_the_cpu(self):
        self.assert_cause(crash("ILL", module=None), "illegal-instruction", CPU_ADVICE)
        for log in crash("ILL", module=LIBC), crash("ILL", module=None, state=0x2000f):
            self.assertNotIn(CPU_ADVICE, json.dumps(self.assert_cause(log, "illegal-instruction", "deliberate trap")))

    def test_native_stack_overflow_on_s390x(self):
        log = "Unhandled exception\nType=Segmentation error vmState=0x00000000\nSignal_Code=00000001\n" \
            "Handler1=000003FFB8FC44B8 Handler2=000003FFB8EB1CB8 InaccessibleAddress=000003FF80000000\n" \
            "gpr0=0000000000000000 gpr15=000003FF80000F60\npsw=000003FFB95A2E16\n" + event("gpf")
        self.assert_cause(log, "native-stack-overflow")

    def test_crash_on_a_compilation_thread_without_a_vm_state(self):
        jit = JDK + "libj9jit29.so"
        self.assert_cause(build_javacore(jit, [], [], thread="JIT Compilation Thread-001"), "jit-compile-crash")
        self.assert_cause(build_javacore(jit, [], []), None)
        frames = ["f@libj9jit29.so", "omrsig_protect@libj9prt29.so", "thread_wrapper@libj9thr29.so"]
        self.assert_cause(build_javacore(jit, frames, []), "jit-compile-crash")
        self.assert_cause(build_javacore(jit, [frames[0], "javaThreadProc@libj9vm29.so", *frames[1:]], []), None)

    def test_jit_hook_during_class_unloading_is_not_heap_corruption(self):
        self.assert_cause(crash(state=0x20011, module=JDK + "libj9jit29.so"), "jit-class-unload-crash", "-Xnoclassgc")

    def test_windows_loader_exception(self):
        log = "Unhandled exception\nType=Segmentation error vmState=0x00040000\n" \
            "Windows_ExceptionCode={} J9Generic_Signal=00000004 ExceptionAddress=00007FFBA3E699B8\n"
        self.assert_cause(log.format("c0000139"), "windows-dll-mismatch", "STATUS_ENTRYPOINT_NOT_FOUND")
        self.assert_cause(log.format("c0000005"), None)

    def test_crash_without_a_signature_is_described(self):
        [finding] = self.incident(crash(frames=["jimageFindResource@libj9vm29.so"]))["findings"]
        self.assertEqual((finding["id"], finding["role"]), ("unrecognized-crash", "observation"))
        self.assertRegex(finding["summary"], "null pointer dereference.*module image")
        self.assertEqual(self.incident(crash(address=0x7f0000900000))["findings"], [])
        self.assertEqual(len(self.incident(crash(state=0x2000f))["findings"]), 1)
