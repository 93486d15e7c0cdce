"""Failures that leave no dump."""
from console_case import ConsoleTest

LAUNCHER = "Error: Could not create the Java Virtual Machine.\n"
INIT_ERROR = "JVMJ9VM015W Initialization error for library {}: JVMJ9VM009E J9VMDllMain failed\n"
JNI_ERROR = "JVMJNCK031E JNI error in CallIntMethod/CallIntMethodV: Argument #3 is NULL\n" \
    "JVMJNCK077E Error detected in demo/Codec.decode([B)I\n\n"
OVERFLOW = 'Exception in thread "main" java.lang.StackOverflowError\n'
KILL = "[ 81.5] Memory cgroup out of memory: Killed process 77 (java) total-vm:900kB, anon-rss:512kB, file-rss:0kB\n"


def format_frames(*methods):
    return "".join(f"\tat demo.Tree.{method}(Tree.java:9)\n" for method in methods)


class ProcessFailureTest(ConsoleTest):
    def test_startup_failure_names_its_cause(self):
        for log, expected in {
            "JVMJ9VM015W Initialization error for library j9gc29(2): Failed to instantiate heap; 9G requested\n":
                "could not reserve 9G",
            "JVMJ9VM015W Fehler in der Bibliothek j9gc29(2): Heap fehlt\n": "garbage collector could not initialize",
            "JVMJ9VM007E Command-line option unrecognised: -Xfast\n": "rejected the option -Xfast",
            "JVMJ9GC020E -Xms too large for heap\n": "rejected the option -Xms",
            "JVMSHRC226E Error opening shared class cache file\n" + INIT_ERROR.format("j9shr29(11)"):
                "could not open its shared class cache",
            'JVMSHRC442E Shared cache "a" is corrupt.\n' + INIT_ERROR.format("j9shr29(11)"): "cache is corrupt",
            "JVMJ9TI001E Agent library /srv/libprobe.so could not be opened\n" + INIT_ERROR.format("j9jvmti29(-3)"):
                "load the agent /srv/libprobe.so",
            "JVMDUMP000E Dump option unrecognized: -Xdump:x\n": "rejected the option -Xdump",
            "<JIT: unrecognized option --> 'x'>\n" + INIT_ERROR.format("j9jit29(11)"): "rejected its options",
            "Selected VM [default] does not exist.\n": "mode of references",
            "libjvm.so failed to load: j9vm29\n": "one of its libraries",
            INIT_ERROR.format("j9jit29(11)"): "j9jit29 failed to initialize",
        }.items():
            with self.subTest(log):
                incident = self.assert_cause(log + LAUNCHER, "startup-failure", expected)
                self.assertEqual(incident["failure"]["kind"], "startup")

    def test_glibc_abort_of_java_without_a_dump_event_is_an_abort(self):
        for line in ("*** buffer overflow detected ***: {} terminated\n",
                     "*** stack smashing detected ***: {} terminated\n",
                     "*** Error in `{}': free(): invalid pointer: 0x00007f0000000010 ***\n"):
            with self.subTest(line):
                self.assertEqual(self.get_kinds(line.format("/opt/jdk/bin/java") + "======= Backtrace:\n"), ["abort"])
                self.assertEqual(self.get_kinds(line.format("/usr/bin/javadump") + KILL), ["killed"])

    def test_oom_killer_invoked_by_a_jvm_thread_is_a_kill_only_with_the_kill_message(self):
        start = "[ 81.4] JIT Compilation invoked oom-killer: gfp_mask=0xd0, order=0\n" + "[ 81.4] Mem-Info:\n" * 90
        self.assertEqual(self.get_kinds(start), ["undetermined"])
        self.assertEqual(self.get_kinds(start + KILL), ["killed"])

    def test_each_failed_start_is_an_incident(self):
        self.assertEqual(self.get_kinds((INIT_ERROR.format("j9jit29(11)") + LAUNCHER) * 2), ["startup"] * 2)

    def test_errors_that_a_jvm_survives_are_no_startup_failure(self):
        cache_error = "JVMSHRC226E Error opening shared class cache file\n"
        self.assertEqual(self.get_kinds(LAUNCHER), [])
        self.assertEqual(self.get_kinds(cache_error + "server started\n"), [])
        self.assertEqual(self.get_kinds(cache_error), ["undetermined"])

    def test_jni_check_error(self):
        log = JNI_ERROR + "JVMJNCK024E JNI error detected. Aborting.\n"
        incident = self.assert_cause(log, "jni-check-error", "demo/Codec.decode", "Argument #3 is NULL")
        self.assertEqual(incident["failure"]["java_stack"][0]["mode"], "native")
        self.assertEqual(self.get_kinds(log * 2), ["jni-check"] * 2)
        self.assertEqual(self.get_kinds("JVMJNCK067W JNI warning in GetIntArrayRegion: Negative region length\n"), [])

    def test_repeated_nonfatal_jni_error_is_one_incident(self):
        self.assertEqual(self.get_kinds((JNI_ERROR + "JVMJNCK023E JNI error detected. Continuing...\n") * 50),
                         ["jni-check"])

    def test_criu_failure(self):
        log = "org.eclipse.openj9.criu.SystemCheckpointException: Could not dump the JVM processes, err=-52\n"
        self.assert_cause(log + "Caused by: " + log, "criu-failure", "error -52")
        self.assert_cause("CWWKC0454E: The server failed to restore from a checkpoint\n", "criu-failure", "Restoring")
        self.assertEqual(self.get_kinds("import org.eclipse.openj9.criu.SystemCheckpointException;\n"), [])

    def test_stack_overflow_is_named_after_its_cycle(self):
        fingerprints = set()
        for top in (), ("walk",):
            log = OVERFLOW + format_frames(*top, *["visit", "walk"] * 300)
            incident = self.assert_cause(log, "java-stack-overflow", "recursion through demo/Tree.visit")
            fingerprints.add(incident["fingerprint"]["hash"])
        self.assertEqual(len(fingerprints), 1)

    def test_translated_stack_overflows(self):
        log = '线程“main”中发生异常 java.lang.StackOverflowError\n' + format_frames(*["walk"] * 9)
        self.assertEqual(self.assert_cause(log, "java-stack-overflow")["failure"]["thread"]["name"], "main")
        self.assert_cause("java.lang.StackOverflowError: Stacküberlauf des Betriebssystems\n", "native-stack-overflow")

    def test_killed_process(self):
        self.assertEqual(self.assert_cause(KILL, "process-killed", "memory limit", "512 KiB")["vm"]["pid"], 77)
        self.assert_cause("    Last State:  Terminated\n      Reason:    OOMKilled\n", "process-killed", "container")
        self.assert_cause("run.sh: line 3:    77 Killed                  java A\n", "process-killed", "SIGKILL")

    def test_passing_build_that_logs_such_text_has_no_incident(self):
        overflow = OVERFLOW + format_frames(*["walk"] * 9)
        for log in (overflow + "[INFO] BUILD SUCCESS\n", KILL + "BUILD SUCCESSFUL in 2s\n",
                    "caught java.lang.StackOverflowError\n" + format_frames("walk"), f"expected: {OVERFLOW}ok\n",
                    KILL.replace("(java)", "(node)"), "retrying if the pod is OOMKilled\n"):
            with self.subTest(log):
                self.assertEqual(self.get_kinds(log), [])
        self.assertEqual(self.get_kinds(overflow + "BUILD FAILURE\nBUILD SUCCESS\n"), ["exception"])

    def test_direct_buffer_exhaustion_in_every_wording(self):
        for text in ("java.lang.OutOfMemoryError: Direct buffer memory",
                     "java.lang.OutOfMemoryError: Cannot reserve 8 bytes of direct buffer memory",
                     "java.lang.OutOfMemoryError: Unable to allocate 8 bytes of direct memory after 5 retries",
                     "io.netty.util.internal.OutOfDirectMemoryError: failed to allocate 8 byte(s) of direct memory"):
            with self.subTest(text):
                self.assert_cause(text + "\n", "direct-buffer-oom", "MaxDirectMemorySize")
