"""Which incidents are one bug, and which are not."""
import itertools

from reports import UPSTREAM, ReportTest, assertion, crash, finding, incident, java, native

DECODE = [java("demo/Codec.decode", "native"), java("demo/Shop.main")]
ENCODE = [java("demo/Codec.encode", "native"), java("demo/Shop.main")]
MEMCPY = native("libc.so.6", 0x16d0c0)


class FingerprintTest(ReportTest):
    def hash_of(self, one):
        return self.merge(one)["incidents"][0]["fingerprint"]["hash"]

    def status(self, one, baseline):
        return self.merge(one, options=["--baseline", self.save(baseline)])["groups"][0]["status"]

    def assert_one_bug(self, *incidents):
        self.assertEqual(len(self.merge(*incidents)["groups"]), 1)
        for one, other in itertools.permutations(incidents, 2):
            self.assertEqual(self.status(one, other), "known")

    def assert_one_hash(self, *incidents):
        self.assertEqual(len({self.hash_of(one) for one in incidents}), 1)

    def assert_distinct(self, *incidents):
        self.assertEqual(len(self.merge(*incidents)["groups"]), len(incidents))
        for one, other in itertools.permutations(incidents, 2):
            self.assertEqual(self.status(one, other), "new")

    def test_a_stored_hash_stays_valid(self):
        print_ = self.merge(crash("log", native("libx123456.so", 0x12)))["incidents"][0]["fingerprint"]
        self.assertEqual(print_, {"version": 2, "text": "SIGSEGV at libx.so+0x12", "hash": "72a46e8d87585579"})

    def test_core_log_and_javacore_share_a_hash(self):
        self.assert_one_hash(
            crash("core", native("libcodec.so", 0x11a0, trust="context"), java_stack=DECODE, pc="0x7f0011a0"),
            crash("log", native("libcodec.so", 0x11a0, "width"), pc="0x7e5511a0", findings=[finding("broad")]),
            crash("javacore", native("libcodec.so", 0x11a0, "width"), java_stack=ENCODE, vm={"gc_policy": "balanced"}))

    def test_symbols_and_unwinding_do_not_enter_a_hash(self):
        whole = crash("core", {**MEMCPY, "trust": "context"}, native("libj9jit29.so", 0x500, "copy", trust="cfi"))
        self.assert_one_hash(whole, crash("core", {**MEMCPY, "trust": "context"}, native("libz.so", 1, trust="scan")))

    def test_different_leaks_are_different_bugs(self):
        def leak(source, holder, stack=()):
            return incident(source, "oom", [finding("java-heap-oom", culprit=holder)], java_stack=list(stack),
                            oom_message="Java heap space")
        self.assert_one_hash(leak("core", "demo/Shop.cache", DECODE), leak("core", "demo/Shop.cache", ENCODE))
        self.assert_distinct(leak("core", "demo/Shop.cache"), leak("core", "demo/Shop.sessions"))
        self.assert_one_bug(leak("core", "demo/Shop.cache"), leak("log", None))

    def test_crashes_in_one_library_differ(self):
        self.assert_distinct(crash("log", native("libcodec.so", 0x11a0, "width")),
                             crash("log", native("libcodec.so", 0x11a8, "width", 8)),
                             crash("log", native("libcodec.so", 0x1430, "height")),
                             crash("log", native("libcodec.so", 0x1430, "height"), signal="SIGBUS"))
        self.assert_distinct(*(crash("core", native("libcodec.so", offset), java_stack=DECODE, build_id="aa")
                               for offset in (0x11a0, 0x1430)))

    def test_names_carry_a_bug_to_another_build(self):
        self.assert_one_bug(crash("log", native("libj9gc29.so", 0x1100, "MM_Scan<A>::run(Env*)", 0x10)),
                            crash("log", native("libj9gc29.so", 0x2200, "MM_Scan<B<C> >::run(Env*, int)", 0x18)))
        self.assert_one_bug(crash("core", native("libcodec.so", 0x11a0), java_stack=DECODE, build_id="aa"),
                            crash("core", native("libcodec.so", 0x1430), java_stack=DECODE, build_id="bb"))

    def test_random_names_are_ignored(self):
        for names in (("librocksdbjni8812736.so", "librocksdbjni1290017723.so"),
                      ("sqlite-3.45-0b1c2d3e-aaaa-4bbb-8ccc-0123456789ab-libsqlitejdbc.so",
                       "sqlite-3.45-f00dcafe-1234-4321-9999-ba9876543210-libsqlitejdbc.so")):
            self.assert_one_hash(*(crash("log", native(name, 0x40)) for name in names))
        self.assert_one_hash(*(incident("log", "signal", signal="SIGSEGV", compiled_method=name) for name in (
            "demo/Shop$$Lambda$12/0x00000000f4555988.run()V", "demo/Shop$$Lambda/0x000000001c556458.run()V")))

    def test_an_upstream_bug_is_one_bug_and_a_weaker_log_still_finds_it(self):
        bug = [finding("gc-null-class-object", upstream=UPSTREAM, culprit="demo/Logger")]
        core = crash("core", native("libj9gc29.so", 0x1100), findings=bug)
        self.assert_one_hash(core, crash("core", native("libj9gc29.so", 0x2200), findings=bug))
        self.assert_one_bug(core, crash("log", native("libj9gc29.so", 0x1100), findings=[finding("gc-crash")]))
        self.assert_distinct(core, crash("log", native("libj9gc29.so", 0x3300), findings=[finding("gc-crash")]))

    def test_look_alikes_of_an_upstream_bug_differ_by_their_culprits(self):
        def one(culprit, applies):
            cause = finding("stale-id", upstream={**UPSTREAM, "applies": applies}, culprit=culprit)
            return crash("core", native("libj9jvmti29.so", 0x10), findings=[cause])
        self.assert_one_bug(one("liba.so", True), one("libb.so", True))
        self.assert_one_bug(one("liba.so", True), one("liba.so", False), one(None, False))
        self.assert_distinct(one("liba.so", False), one("libb.so", False))
        self.assert_distinct(one("liba.so", True), one("libb.so", False))

    def test_a_bug_that_may_not_apply_is_not_the_fingerprint(self):
        def one(offset, applies):
            cause = finding("fixed-long-ago", upstream={**UPSTREAM, "applies": applies})
            return crash("log", native("libj9gc29.so", offset), findings=[cause])
        self.assert_distinct(one(0x10, True), one(0x20, False), one(0x30, False), one(0x40, None))

    def test_what_only_a_whole_core_shows_still_tells_bugs_apart(self):
        def freed_by(name):
            return assertion("core", "omrmemtag.c", 145, "((corrupt))", findings=[finding("tag", culprit=name)])
        self.assert_distinct(freed_by("verify"), freed_by("record"))
        self.assert_one_hash(freed_by("verify"), freed_by(None))
        self.assert_one_bug(freed_by("verify"), freed_by("libj9vm29.so"))
        stacks = [[MEMCPY, native(name, 0x40, trust="cfi")] for name in ("liba.so", "libb.so")]
        self.assert_distinct(*(crash("core", *stack) for stack in stacks))
        self.assert_distinct(*(incident("core", "abort", native_stack=stack) for stack in stacks))
        self.assert_distinct(crash("core", *stacks[0]), crash("core", MEMCPY))

    def test_a_crash_in_a_jni_function_belongs_to_its_caller(self):
        def one(source, library, stack):
            return crash(source, native("libj9vm29.so", 0x10), vm_state_component="jni", java_stack=stack,
                         findings=[finding("third-party-native-crash", culprit=library)])
        self.assert_distinct(one("core", "liba.so", DECODE), one("core", "liba.so", ENCODE), one("log", "libb.so", []))
        self.assert_one_bug(one("core", "liba.so", DECODE), one("log", "liba.so", []))

    def test_a_log_names_the_native_method_by_its_c_function(self):
        frame = native("libcodec.so", 0x40, "Java_demo_Codec_00024Fast_read_1all___3BI")
        self.assert_one_hash(crash("log", MEMCPY, frame, vm_state_component="jni"),
                             crash("core", MEMCPY, java_stack=[java("demo/Codec$Fast.read_all", "native")]))

    def test_a_crash_in_libc_belongs_to_its_caller(self):
        logs = [crash("log", MEMCPY, native(name, 0x40)) for name in ("libcodec.so", "libzip.so")]
        cores = [crash("core", MEMCPY, java_stack=stack) for stack in (DECODE, ENCODE)]
        self.assert_distinct(*logs)
        self.assert_distinct(*cores)
        self.assert_distinct(logs[0], cores[0])
        self.assert_one_bug(logs[0], crash("core", MEMCPY, native("libcodec.so", 0x40), java_stack=DECODE))
        self.assert_one_hash(logs[0], crash("log", native("libc.so.6", 0x99000), native("libcodec.so", 0x40)))

    def test_a_vague_incident_does_not_join_two_bugs(self):
        cores = [incident("core", "abort", abort_message="free(): invalid pointer", java_stack=stack)
                 for stack in (DECODE, ENCODE)]
        log = incident("log", "abort", abort_message="free(): invalid pointer")
        javacore = incident("javacore", "abort", java_stack=DECODE)
        self.assert_one_bug(cores[0], log)
        self.assert_one_bug(cores[0], javacore)
        self.assert_distinct(log, javacore)
        self.assertEqual(len(self.merge(*cores, log)["groups"]), 3)
        self.assert_distinct(log, incident("log", "abort", abort_message="terminate called"), incident("log", "abort"))

    def test_assertions(self):
        self.assert_one_hash(assertion("core", "Mark.cpp", 133, "((UDATA)0x99669966 == clazz->eyecatcher)"),
                             assertion("log", "Mark.cpp", 151,
                                       "((false && (uintptr_t)0x99669966 == (clazz)->eyecatcher))"))
        self.assert_distinct(assertion("log", "Mark.cpp", 10, "((a))"), assertion("log", "Mark.cpp", 10, "((!a))"),
                             assertion("log", "Mark.cpp", 20, "((false))"),
                             assertion("log", "Mark.cpp", 30, "((false))"))

    def test_a_jit_assertion_has_its_text_only_in_the_log(self):
        def log(condition, method):
            return assertion("log", "Node.cpp", 9, condition, "jit-assertion", compiling=method, vm_state="0x00050080")
        self.assert_one_bug(log("x", "A.f()V"),
                            incident("core", "jit-assertion", compiling="A.f()V", vm_state="0x00050080"))
        self.assert_one_hash(log("x", "A.f()V"), log("x", "B.g()V"))
        self.assert_distinct(log("x", "A.f()V"), log("y", "A.f()V"))

    def test_a_stack_overflow_may_end_anywhere_in_its_cycle(self):
        def overflow(offset, *names):
            stack = [java(name) for name in names]
            stack[0]["cycle"] = {"length": len(names), "repeats": 100}
            return crash("core", native("libcodec.so", offset), native_stack_exhausted=True, java_stack=stack)
        self.assert_one_hash(overflow(0x10, "A.f", "B.g"), overflow(0x90, "B.g", "A.f"))
        self.assert_distinct(overflow(0x10, "A.f", "B.g"), overflow(0x90, "C.h"))

    def test_kinds_of_out_of_memory_differ(self):
        self.assert_distinct(*(incident("log", "oom", oom_message=text)
                               for text in ("Java heap space", "native memory exhausted")))
        self.assert_distinct(incident("core", "oom", oom_message="Java heap space"), incident("log", "oom"))
        self.assert_distinct(incident("log", "oom", java_stack=DECODE), incident("log", "oom", java_stack=ENCODE))

    def test_a_failure_without_evidence_is_known_only_as_the_same_run(self):
        for kind in "abort", "oom", "signal", "assertion", "jit-assertion", "startup":
            with self.subTest(kind):
                first, second = (incident("log", kind, vm={"pid": pid}) for pid in (7, 8))
                self.assertEqual((self.status(first, first), self.status(second, first)), ("known", "new"))

    def test_an_undetermined_dump_is_never_known(self):
        self.assertEqual(self.status(incident("snap", "undetermined"), incident("snap", "undetermined")), "new")

    def test_offsets_in_a_stripped_library_differ(self):
        entry = native("libcodec.so", 0x900, "Java_demo_Codec_decode")
        self.assert_distinct(*(crash("log", native("libcodec.so", offset), entry, vm_state_component="jni")
                               for offset in (0x10, 0x20)))

    def test_calls_through_jna_differ_by_function_and_caller(self):
        def call(offset, function, caller):
            stack = [java("com/sun/jna/Native.invokeLong", "native"), java(f"jdk/proxy1/$Proxy0.{function}"),
                     java(caller)]
            return crash("javacore", native("libc.so.6", offset), native("libffi.so.8", 0x6f7a), java_stack=stack)
        self.assert_distinct(call(0x10, "strlen", "demo/A.f"), call(0x20, "memcpy", "demo/A.f"),
                             call(0x10, "strlen", "demo/B.g"))
        self.assert_one_bug(call(0x10, "strlen", "demo/A.f"),
                            crash("log", native("libc.so.6", 0x10), native("libffi.so.8", 0x6f7a)))

    def test_misuses_of_unsafe_differ_by_caller(self):
        unsafe = java("jdk/internal/misc/Unsafe.getLong", "native")
        self.assert_distinct(*(crash("core", native("libj9vm29.so", 0x10), java_stack=[unsafe, java(caller)])
                               for caller in ("demo/A.f", "demo/B.g")))

    def test_resembling_a_known_incident_of_the_same_run_is_not_enough(self):
        known = crash("log", native("libcodec.so", 0x10))
        named = crash("log", native("libcodec.so", 0x10, "width", 0), path="a")
        rebuilt = crash("log", native("libcodec.so", 0x50, "width", 0), path="b")
        (group,) = self.merge(named, rebuilt, options=["--baseline", self.save(known)])["groups"]
        self.assertEqual(group["status"], "new")

    def test_a_finding_is_not_hidden_among_healthy_dumps(self):
        self.assert_distinct(incident("core", "none"),
                             incident("core", "none", [finding("java-deadlock", "observation")]))
