from harness import CommandTest, validate


class Threads(CommandTest):
    def test_locks_and_the_cycle(self):
        report = validate(self.query("threads", self.make_core("deadlock")), "threads")
        threads = {thread["name"]: thread for thread in report["threads"]}
        self.assertEqual([step["thread"] for step in report["deadlocks"][0]["steps"]], ["auditing", "billing"])
        self.assertEqual(threads["bystander"]["state"], "blocked")
        self.assertEqual(threads["bystander"]["waits_for"]["owner"], "auditing")
        self.assertEqual(threads["auditing"]["holds"][0]["lock"], threads["bystander"]["waits_for"]["lock"])
        self.assertEqual([lock["kind"] for lock in threads["billing"]["holds"]], ["synchronizer"])

    def test_equal_stacks_are_printed_once(self):
        text = self.run_program("threads", self.make_core("deadlock")).stdout
        self.assertIn("Deadlock of 2 threads", text)
        self.assertEqual(text.count("at java/lang/Thread.run"), 1)

    def test_recursion_is_folded(self):
        main = validate(self.query("threads", self.make_core("callback-recursion")), "threads")["threads"][0]
        self.assertEqual(main["java_stack"][0]["cycle"], {"length": 1, "repeats": 60})
        self.assertLess(len(main["native_stack"]), 12)

    def test_a_running_thread_is_marked(self):
        core = self.make_core("running")
        stale = [thread["name"] for thread in self.query("threads", core)["threads"] if thread["stack_stale"]]
        self.assertEqual(stale, ["runner"])
        self.assertIn("out of date", self.run_program("threads", core).stdout)


class Classes(CommandTest):
    def setUp(self):
        super().setUp()
        self.core = self.make_core("null-class-object", "-c", "s390x")

    def names(self, *arguments):
        return [row["name"] for row in validate(self.query("classes", self.core, *arguments), "classes")["classes"]]

    def test_patterns(self):
        self.assertEqual(self.names("demo.Sh"), ["demo/Shop"])
        self.assertEqual(self.names("*/Str?ng"), ["java/lang/String"])
        self.assertEqual(self.names("[B"), ["[B"])
        self.assertIn("No class matches", self.run_program("classes", self.core, "nothing").stdout)

    def test_duplicates_with_loader_state_and_jar(self):
        rows = self.query("classes", self.core, "--duplicates")["classes"]
        self.assertEqual({(row["name"], row["copies"]) for row in rows}, {("demo/Logger", 4)})
        self.assertEqual([(row["state"], row["source"]) for row in rows],
                         [("initialized", "/srv/shop/shop.jar")] + [("loaded", None)] * 3)
        self.assertEqual(rows[1]["loader"]["class"], "demo/PluginLoader")

    def test_summary_by_loader(self):
        report = self.query("classes", self.core, "--loaders")
        self.assertEqual(report["classes"], [])
        self.assertEqual([row["classes"] for row in report["loaders"]][1:], [3, 1, 1, 1])
