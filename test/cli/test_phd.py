"""PHD files: the reader, and the leaks that a verdict names."""
import gzip

from harness import CommandTest, validate
from phd_files import HeapDump, format_javacore

PHD_NAME = "heapdump.20260304.101112.77.0002.phd"
JAVACORE_NAME = "javacore.20260304.101112.77.0003.txt"
THREAD_LOCAL_MAP = "java/lang/ThreadLocal$ThreadLocalMap"
COUNT, PAYLOAD_SIZE = 200, 20000


def add_sessions(heap, class_name="demo/Session", count=COUNT):
    return [heap.add_object(class_name, heap.add_primitives("B", PAYLOAD_SIZE)) for _ in range(count)]


def add_list(heap, elements):
    return heap.add_object("java/util/ArrayList", heap.add_array("java/lang/Object", elements))


def add_thread_locals(heap, values):
    heap.add_class(THREAD_LOCAL_MAP + "$Entry", "java/lang/ref/Reference")
    entries = [heap.add_object(THREAD_LOCAL_MAP + "$Entry", heap.add_object("java/lang/ThreadLocal"), value)
               for value in values]
    return heap.add_object("java/lang/Thread",
                           heap.add_object(THREAD_LOCAL_MAP, heap.add_array(THREAD_LOCAL_MAP + "$Entry", entries)))


def create_cache(owner="demo/Cache", count=COUNT):
    heap = HeapDump()
    heap.add_class(owner, statics=[add_list(heap, add_sessions(heap, count=count))])
    return heap


def add_plugins(heap):
    """Returns an app/Listener from each of eight loaders, whose statics fill the heap."""
    heap.add_class("demo/WebLoader", "java/lang/ClassLoader")
    listeners = []
    for _ in range(8):
        heap.add_class("app/Listener", loader=heap.add_object("demo/WebLoader"),
                       statics=[heap.add_primitives("B", 500000)])
        listeners.append(heap.add_object("app/Listener"))
    return listeners


def create_all_forms(**options):
    """Returns the heap, and the array that leads to every kind of record."""
    heap = HeapDump(**options)
    leaves = [heap.add_primitives(letter, length, is_hashed)
              for letter in "ZCFDBSIJ" for length, is_hashed in ((3, False), (3, True), (300, True), (70000, False))]
    if heap.word_size == 8:
        heap.next_address += 1 << 36
    nodes = [heap.add_object(f"demo/Node{index % 6 // 2 if index < 30 else index % 6}",
                             *leaves[index % 32:][:index % 9], is_hashed=index % 7 == 0) for index in range(60)]
    array = heap.add_array("java/lang/Object", nodes + leaves)
    heap.add_class("demo/Root", statics=[array])
    return heap, array


class PhdTest(CommandTest):
    def write_phd(self, heap, name=PHD_NAME):
        path = self.scratch / name
        path.write_bytes(heap.to_bytes())
        return path

    def query_heap(self, *arguments):
        return validate(self.query("heap", *arguments), "heap")


class ReaderTest(PhdTest):
    def test_every_record_form_in_every_version(self):
        for options in ({}, {"word_size": 4}, {"version": 5}, {"version": 4, "word_size": 4, "has_short_hashes": True}):
            with self.subTest(options):
                heap, array = create_all_forms(**options)
                path = self.write_phd(heap)
                result = self.query_heap("histogram", path)
                counts = {row["name"]: row["instances"] for row in result["classes"]}
                self.assertEqual((result["total"]["instances"], result["diagnostics"]), (len(heap.references), []))
                self.assertEqual((counts["[J"], counts["demo/Node0"], counts["[Ljava/lang/Object;"]), (4, 15, 1))
                for address in array, *heap.references[array][5:9]:
                    entries = self.query_heap("inspect", path, hex(address), "--limit", 100)["entries"]
                    self.assertEqual([int(entry["value"]["object"]["address"], 16) for entry in entries],
                                     heap.references[address])

    def test_compressed_file_gives_the_same_result(self):
        path = self.write_phd(create_cache())
        compressed = self.scratch / "heapdump.phd.gz"
        compressed.write_bytes(gzip.compress(path.read_bytes()))
        self.assertEqual(self.query_heap("suspects", compressed), self.query_heap("suspects", path))

    def test_truncated_or_corrupt_file_is_partial(self):
        path = self.write_phd(create_cache())
        data = path.read_bytes()
        for content, code in (data[:len(data) // 2], "phd-truncated"), (data[:-1] + b"\x09", "phd-corrupt"):
            path.write_bytes(content)
            result = self.query_heap("suspects", path)
            self.assertEqual((result["complete"], result["diagnostics"][0]["code"]), (False, code))
        for content, message in (data[:25], "truncated in its header"), (data[:23] + b"\x07" + data[24:], "version 7"):
            path.write_bytes(content)
            self.assertIn(message, self.run_program("heap", "histogram", path, status=2).stderr)

    def test_commands_that_need_a_core_say_so(self):
        self.assertIn("PHD", self.run_program("heap", "check", self.write_phd(create_cache()), status=2).stderr)

    def test_weak_reference_does_not_share_ownership(self):
        heap = HeapDump()
        sessions = add_sessions(heap)
        heap.add_class("java/lang/ref/WeakReference", "java/lang/ref/Reference")
        weak_references = [heap.add_object("java/lang/ref/WeakReference", session) for session in sessions]
        heap.add_class("demo/Index", statics=[add_list(heap, weak_references)])
        heap.add_class("demo/Cache", statics=[add_list(heap, sessions)])
        suspect = self.query_heap("suspects", self.write_phd(heap))["suspects"][0]
        self.assertEqual((suspect["instances"], suspect["holder"]["name"]), (1, "demo/Cache holding demo/Session"))

    def test_growth_names_the_holder(self):
        earlier = self.write_phd(create_cache(count=50), "earlier.phd")
        growth = self.query_heap("suspects", earlier, self.write_phd(create_cache()))["growth"]
        row = next(row for row in growth["holders"] if row["holder"] == "demo/Cache -> java/util/ArrayList")
        self.assertEqual(row["retained_bytes_growth"], 150 * (24 + PAYLOAD_SIZE + 8 + 4))
        self.assertEqual(row["retained_bytes_growth"], growth["live_bytes_growth"])


class LeakTest(PhdTest):
    def get_cause(self, heap, *threads):
        self.write_phd(heap)
        (self.scratch / JAVACORE_NAME).write_text(format_javacore(threads))
        incident, = validate(self.query(self.scratch), "report")["incidents"]
        return incident["findings"][0] | {"fingerprint": incident["fingerprint"]["hash"]}

    def assert_cause(self, cause, identifier, culprit, *texts):
        self.assertEqual((cause["id"], cause["role"], cause["culprit"]), (identifier, "cause", culprit))
        for text in texts:
            self.assertIn(text, cause["summary"])

    def test_different_holders_have_different_fingerprints(self):
        causes = [self.get_cause(create_cache(*options)) for options in ((), ("demo/Cache", 300), ("demo/Audit",))]
        self.assert_cause(causes[0], "java-heap-oom", "demo/Cache holding demo/Session", "200 demo/Session with 200 [B")
        self.assertIn("-Xmx", str(causes[0]["advice"]))
        self.assertEqual(causes[0]["fingerprint"], causes[1]["fingerprint"])
        self.assertNotEqual(causes[0]["fingerprint"], causes[2]["fingerprint"])

    def test_lone_file_is_possibly_a_full_heap(self):
        cause = self.query(self.write_phd(create_cache()))["incidents"][0]["findings"][0]
        self.assertEqual((cause["id"], cause["confidence"]), ("java-heap-oom", "possible"))
        self.assertEqual(self.query(self.write_phd(create_cache(count=2)))["incidents"][0]["findings"], [])

    def test_file_on_standard_input_gives_the_same_finding(self):
        path = self.write_phd(create_cache())
        expected = self.query(path)["incidents"][0]["findings"]
        self.assertEqual(expected[0]["culprit"], "demo/Cache holding demo/Session")
        with path.open("rb") as file:
            for options in {"stdin": file}, {"input": path.read_bytes()}, {"input": gzip.compress(path.read_bytes())}:
                incident, = self.query("triage", "-", **options)["incidents"]
                self.assertEqual((incident["findings"], incident["diagnostics"]), (expected, []))

    def test_library_collection_is_not_the_holder(self):
        heap = HeapDump()
        cache = heap.add_object("com/google/common/cache/LocalCache", add_list(heap, add_sessions(heap)))
        heap.add_class("demo/Main", statics=[heap.add_object("demo/Registry", cache)])
        self.assert_cause(self.get_cause(heap), "java-heap-oom", "demo/Registry holding demo/Session")

    def test_thread_locals_of_many_threads_are_one_leak(self):
        heap = HeapDump()
        threads = [add_thread_locals(heap, [add_list(heap, add_sessions(heap, count=10))]) for _ in range(20)]
        threads[1:1] = [heap.add_object("java/lang/Thread") for _ in range(5)]
        heap.add_class("java/lang/System", statics=[heap.add_array("java/lang/Thread", threads)])
        cause = self.get_cause(heap, *((f"http-{number}", thread, []) for number, thread in enumerate(threads)))
        self.assert_cause(cause, "java-heap-oom", "ThreadLocal holding demo/Session", 'of thread "http-')
        self.assertNotIn("-Xmx", str(cause["advice"]))

    def test_executor_backlog_names_the_worker(self):
        heap = HeapDump()
        node = heap.add_object("java/util/concurrent/LinkedBlockingQueue$Node")
        for task in add_sessions(heap, "demo/Mail"):
            node = heap.add_object("java/util/concurrent/LinkedBlockingQueue$Node", task, node)
        executor = heap.add_object("java/util/concurrent/ThreadPoolExecutor",
                                   heap.add_object("java/util/concurrent/LinkedBlockingQueue", node))
        worker = heap.add_object("java/util/concurrent/ThreadPoolExecutor$Worker", executor)
        cause = self.get_cause(heap, ("mail-12", heap.add_object("java/lang/Thread", worker),
                                      ["demo/Smtp.send(Smtp.java:40)"]))
        self.assert_cause(cause, "java-heap-oom", "executor mail-N holding demo/Mail", "demo/Smtp.send:40")
        self.assertNotIn("-Xmx", str(cause["advice"]))
        rows = self.query_heap("dominators", self.scratch / PHD_NAME, "--by", "thread")["groups"]
        self.assertEqual((rows[0]["name"], rows[0]["percent"]), ("mail-12", 100))

    def test_finalizer_backlog_needs_a_finalizing_thread(self):
        heap = HeapDump()
        add_sessions(heap, "demo/Connection")
        thread = heap.add_object("java/lang/Thread")
        cause = self.get_cause(heap, ("Finalizer thread", thread, ["demo/Connection.finalize(Connection.java:9)"]))
        self.assert_cause(cause, "finalizer-backlog", "demo/Connection", "demo/Connection.finalize:9")
        self.assertEqual(self.get_cause(heap, ("Finalizer thread", thread, []))["id"], "java-heap-oom")

    def test_loader_leak_needs_several_large_loaders(self):
        for sizes, identifier in ([500000] * 8, "class-loader-leak"), ([4000000, 1000, 1000, 1000], "java-heap-oom"):
            heap = HeapDump()
            heap.add_class("demo/WebLoader", "java/lang/ClassLoader")
            listeners = []
            for size in sizes:
                heap.add_class("app/Listener", loader=heap.add_object("demo/WebLoader"),
                               statics=[heap.add_primitives("B", size)])
                listeners.append(heap.add_object("app/Listener"))
            heap.add_class("demo/Events", statics=[add_list(heap, listeners)])
            is_leak = identifier == "class-loader-leak"
            self.assert_cause(self.get_cause(heap), identifier,
                              "demo/Events holding demo/WebLoader" if is_leak else "app/Listener holding [B",
                              *["8 instances of demo/WebLoader"] * is_leak)

    def test_shared_registry_is_blamed_and_not_a_field_that_leads_to_it(self):
        for registry, method in (("com/sun/jmx/mbeanserver/Repository", "unregisterMBean"),
                                 ("java/util/logging/LogManager$RootLogger", "removeHandler")):
            heap = HeapDump()
            heap.add_class("demo/Server", statics=[heap.add_object(registry, add_list(heap, add_plugins(heap)))])
            cause = self.get_cause(heap)
            self.assert_cause(cause, "class-loader-leak", f"{registry} holding demo/WebLoader", "their app/Listener")
            self.assertIn(method, str(cause["advice"]))

    def test_advice_on_sessions_needs_a_session_manager(self):
        for owner, has_advice in ("org/apache/catalina/session/StandardManager", True), ("demo/Cache", False):
            self.assertEqual("session-timeout" in str(self.get_cause(create_cache(owner))["advice"]), has_advice)

    def test_unrecorded_root_is_named_by_its_class(self):
        heap = HeapDump()
        heap.add_object("java/io/ObjectOutputStream", heap.add_array("java/lang/Object", add_sessions(heap)))
        cause = self.get_cause(heap)
        self.assertIn("the java/io/ObjectOutputStream in an unrecorded root", cause["summary"])
        self.assertIn("reset()", str(cause["advice"]))

    def test_contents_name_the_application_class_that_retains_the_arrays(self):
        heap = HeapDump()
        sessions = [heap.add_object("server/Session", add_list(heap, add_sessions(heap, "demo/Item", 4)))
                    for _ in range(50)]
        heap.add_class("server/Manager", statics=[add_list(heap, sessions)])
        self.assertIn("50 server/Session with 200 demo/Item", self.get_cause(heap)["summary"])

    def test_class_that_several_loaders_define_is_counted_once(self):
        heap = HeapDump()
        heap.add_class("demo/Events", statics=[add_list(heap, add_plugins(heap))])
        result = self.query_heap("suspects", self.write_phd(heap))
        self.assertEqual(result["suspects"][0]["contents_summary"], "8 app/Listener with 8 [B")
        self.assertEqual(result["class_loader_leak"]["pinned_class"], "app/Listener")

    def test_group_is_blamed_on_its_collection_and_not_on_a_field_of_each_element(self):
        heap = HeapDump()
        cursors = add_sessions(heap, "driver/Cursor")
        heap.add_class("demo/Reports",
                       statics=[add_list(heap, [heap.add_object("driver/ResultSet", cursor) for cursor in cursors])])
        activations = [heap.add_object("driver/Activation", cursor) for cursor in cursors]
        heap.add_class("demo/Pool", statics=[heap.add_object("driver/Connection", add_list(heap, activations))])
        self.assert_cause(self.get_cause(heap), "java-heap-oom", "demo/Reports holding driver/Cursor")

    def test_tree_with_two_node_classes_is_blamed_on_its_owner(self):
        def add_page(depth, width):
            children = [add_page(depth - 1, 5) for _ in range(width)] if depth else add_sessions(heap, count=width)
            references = [heap.add_object("db/PageReference", child) for child in children]
            return heap.add_object("db/Page", heap.add_array("db/PageReference", references))
        for width in 1, 2, 12:
            heap = HeapDump()
            heap.add_class("db/Engine", statics=[heap.add_object("db/Table", add_page(3, width))])
            self.assert_cause(self.get_cause(heap), "java-heap-oom", "db/Table holding db/PageReference")

    def test_cleaner_is_blamed_only_if_no_thread_holds_the_objects(self):
        for has_thread, culprit in (True, "thread refresh-N"), (False, "jdk/internal/ref/CleanerFactory"):
            heap = HeapDump()
            queue = heap.add_object("java/util/TaskQueue", heap.add_array("java/util/TimerTask", add_plugins(heap)))
            heap.add_class("jdk/internal/ref/CleanerFactory",
                           statics=[heap.add_object("jdk/internal/ref/CleanerImpl$PhantomCleanableRef", queue)])
            cause = self.get_cause(heap, ("refresh-1", heap.add_object("java/lang/Thread", *[queue] * has_thread), []))
            self.assert_cause(cause, "class-loader-leak", f"{culprit} holding demo/WebLoader")
            self.assertEqual("stop the threads" in str(cause["advice"]), has_thread)

    def test_oversized_allocation_is_told_from_a_growing_buffer(self):
        read, grow = "demo/Codec.read(Codec.java:7)", "java/util/ArrayList.grow(ArrayList.java:1)"
        for mebibytes, frames, identifier, advises_larger_heap in ((1000, [read], "oversized-allocation", False),
                                                                   (40, [read], "oversized-allocation", True),
                                                                   (1000, [grow, read], "oversized-allocation", False),
                                                                   (40, [grow, read], "java-heap-oom", True),
                                                                   (1, [read], "java-heap-oom", True)):
            path = self.scratch / JAVACORE_NAME
            text = format_javacore([("main", 0x1000, frames)], "2CIUSERARG               -Xmx64m",
                                   "3STHSTTYPE     10:11:12:000000000 GMT j9mm.101 -   J9AllocateIndexableObject() "
                                   f"returning NULL! {mebibytes << 20} bytes requested for object of class 42300")
            path.write_text(text.replace("1XMTHDINFO     Thread Details", "1XMCURTHDINFO  Current thread"))
            cause = self.query(path)["incidents"][0]["findings"][0]
            self.assertEqual((cause["id"], "-Xmx" in str(cause["advice"])), (identifier, advises_larger_heap))
            self.assertEqual(cause["culprit"], "demo/Codec.read" if identifier == "oversized-allocation" else None)
