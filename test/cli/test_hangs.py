"""Each hang finding, beside the healthy state that resembles it most."""
import dataclasses
import json

from harness import ROOT, CommandTest, validate
from javacores import (CONDITION, IDLE_WORKER, LOCK, PARK, REQUEST, SLEEP, SOCKET_READ, SYNC, TASK, WAIT, Thread,
                       create_pool, format_javacore, format_top, frame, get_thread_object)

INVENTORY = "demo/Inventory@0x00000000FFF45F38"
FUTURE_GET = [*PARK, "java/util/concurrent/FutureTask.get(FutureTask.java:1)", frame("render"), *TASK]
FUTURE = "java/util/concurrent/FutureTask@0x{}"
ACQUIRE = [*PARK, "java/util/concurrent/Semaphore.acquire(Semaphore.java:1)", frame("crawl")]
BORROW = [*PARK, "java/util/concurrent/SynchronousQueue.poll(SynchronousQueue.java:1)",
          "com/zaxxer/hikari/util/ConcurrentBag.borrow(ConcurrentBag.java:1)", frame("query"), *REQUEST]
IDLE_POOL = create_pool("idle-", 30, IDLE_WORKER, "P", f"{CONDITION}@0x5000")


def create_contention(waiter_count, owner_frames=(*SOCKET_READ, frame("refresh")), **options):
    return [Thread("refresh", list(owner_frames)),
            *create_pool("http-", waiter_count, [frame("lookup"), *TASK], "B", INVENTORY, owner="refresh", **options)]


class HangTest(CommandTest):
    def write_series(self, dumps, name="series", **options):
        directory = self.scratch / f"{name}{len(list(self.scratch.iterdir()))}"
        directory.mkdir()
        for index, threads in enumerate(dumps):
            (directory / f"javacore.{index}.txt").write_text(format_javacore(threads, index * 30, **options))
        return directory

    def analyze(self, path):
        (incident,) = validate(self.query(path), "report")["incidents"]
        return incident

    def find(self, *dumps, **options):
        return self.analyze(self.write_series(dumps, **options))["findings"]

    def assert_finding(self, findings, expected_id, confidence, *texts):
        self.assertEqual([(finding["id"], finding["confidence"]) for finding in findings], [(expected_id, confidence)])
        for text in texts:
            self.assertIn(text, json.dumps(findings[0]))
        return findings[0]


class ContentionTest(HangTest):
    def test_series_raises_confidence(self):
        threads = create_contention(5) + IDLE_POOL
        for dump_count, confidence in (1, "possible"), (2, "likely"), (3, "certain"):
            finding = self.assert_finding(self.find(*[threads] * dump_count), "lock-contention", confidence,
                                          "5 threads", "network I/O", "demo/Inventory")
            self.assertEqual((finding["thread"], finding["culprit"]), ("refresh", "demo/Shop.refresh"))
            self.assertEqual(finding["java_stack"][0]["method"], "read0")

    def test_two_waiters_are_normal(self):
        self.assertEqual(self.find(*[create_contention(2) + IDLE_POOL] * 3), [])

    def test_running_owner_needs_more_waiters(self):
        self.assertEqual(self.find(create_contention(9, [frame("sort")])), [])
        self.assert_finding(self.find(create_contention(10, [frame("sort")])), "lock-contention", "possible")

    def test_moving_waiters_count_only_if_every_dump_has_many(self):
        busy, calm = (create_contention(count, [frame("sort")], cpu_percent=2) for count in (12, 3))
        self.assert_finding(self.find(busy, busy, busy), "lock-contention", "likely", "make progress")
        self.assertEqual(self.find(calm, busy, busy), [])

    def test_root_is_found_through_monitor_and_synchronizer(self):
        threads = create_contention(6)
        threads[0] = Thread("refresh", [*LOCK, frame("refresh")], "P", f"{SYNC}@0x100", "migration")
        threads.append(Thread("migration", [*SLEEP, frame("migrate")], "CW", flags=0x80481))
        incident = self.analyze(self.write_series([threads]))
        self.assert_finding(incident["findings"], "lock-contention", "possible", "7 threads", "migration", "sleeping")
        self.assertEqual([(node["depth"], node["thread"], node["thread_count"])
                          for node in incident["threads"]["blocking_tree"]],
                         [(0, "migration", 1), (1, "refresh", 1), (2, "http-1", 6)])

    def test_contention_that_ended_is_still_reported(self):
        stuck = create_contention(5)
        self.assert_finding(self.find(stuck, stuck, stuck, IDLE_POOL), "lock-contention", "certain", "had ended")

    def test_threads_behind_a_crash_are_no_hang(self):
        findings = self.find(create_contention(20), title='Dump Event "gpf" (00002000) received')
        self.assertNotIn("lock-contention", [finding["id"] for finding in findings])

    def test_writer_is_named_behind_unknown_readers(self):
        lock = "java/util/concurrent/locks/ReentrantReadWriteLock$NonfairSync@0x100"
        call = "java/util/concurrent/locks/ReentrantReadWriteLock${}Lock.lock(ReentrantReadWriteLock.java:1)"
        threads = [*create_pool("reader-", 4, [*PARK, call.format("Read"), frame("get")], "P", lock),
                   Thread("writer", [*PARK, call.format("Write"), frame("put")], "P", lock)]
        finding = self.assert_finding(self.find(threads, threads), "lock-contention", "likely", "readers")
        self.assertEqual(finding["thread"], "writer")


class DeadlockTest(HangTest):
    def test_waiters_behind_a_cycle_are_counted_once(self):
        threads = create_contention(8)
        threads[0] = Thread("refresh", [*LOCK, frame("refresh")], "P", f"{SYNC}@0x100", "http-1")
        self.assert_finding(self.find(threads), "java-deadlock", "certain", "behind them: 7")

    def test_timed_cycle_counts_only_if_the_javacore_reports_it(self):
        threads = [Thread("a", [*LOCK, frame("first")], "P", f"{SYNC}@0x100", "b", is_timed=True),
                   Thread("b", [frame("second")], "B", INVENTORY, "a")]
        self.assertEqual(self.find(threads), [])
        locks = ["1LKDEADLOCK    Deadlock detected !!!", '2LKDEADLOCKTHR  Thread "a" (0x10000)',
                 f"4LKDEADLOCKOBJ      {SYNC}@0x100", '2LKDEADLOCKTHR  Thread "b" (0x10100)',
                 "4LKDEADLOCKMON      sys_mon_t:0x1 infl_mon_t: 0x2:", f"4LKDEADLOCKOBJ      {INVENTORY}",
                 '2LKDEADLOCKTHR  Thread "a" (0x10000)']
        self.assert_finding(self.find(threads, locks=locks), "java-deadlock", "possible", "timeout")
        self.assert_finding(self.find(threads, threads, locks=locks), "java-deadlock", "likely")

    def test_cycle_through_join(self):
        joining = [*WAIT, "java/lang/Thread.join(Thread.java:1)", frame("stop")]
        threads = [Thread("shutdown", joining, "CW", f"java/lang/Thread@0x{get_thread_object(1):X}"),
                   Thread("flusher", [frame("flush")], "B", INVENTORY, "shutdown")]
        self.assert_finding(self.find(threads), "java-deadlock", "certain", "to terminate")

    def test_class_initialization_without_lock_or_owner(self):
        threads = [Thread(name, [f"demo/{name}.<clinit>({name}.java:1)"], vm_state="CW", flags=0x181)
                   for name in ("Catalog", "Pricing")]
        self.assert_finding(self.find(threads), "java-deadlock", "likely", "demo/Catalog", "demo/Pricing",
                            "static init")
        threads[1] = Thread("Pricing", ["demo/Pricing.<clinit>(Pricing.java:1)"])
        self.assertEqual(self.find(threads), [])

    def test_abandoned_lock(self):
        waiter = Thread("checkout", [*LOCK, frame("pay")], "P", f"{SYNC}@0x100", "batch-import")
        self.assert_finding(self.find([waiter], version=17), "abandoned-lock", "certain", "batch-import", "finally")
        self.assert_finding(self.find([waiter], version=21), "abandoned-lock", "likely")
        self.assertEqual(self.find([waiter, Thread("VirtualThread-unblocker", WAIT, "CW")], version=25), [])


class CoreTest(HangTest):
    def test_read_lock_upgrade(self):
        findings = self.analyze(ROOT / "fixtures/hangs/read-lock-upgrade.core.zst")["findings"]
        self.assert_finding(findings, "read-lock-upgrade", "certain", "cache-refresh", "behind it: 4")

    def test_unmounted_virtual_threads_hold_and_await_monitors(self):
        core = ROOT / "fixtures/hangs/virtual-deadlock.core.zst"
        self.assert_finding(self.analyze(core)["findings"], "java-deadlock", "certain", "transfer", "reconcile")
        threads = {thread["name"]: thread for thread in validate(self.query("threads", core), "threads")["threads"]}
        waiter, owner = threads["transfer"], threads["reconcile"]
        self.assertEqual((waiter["virtual"], waiter["state"], waiter["carrier"]), (True, "blocked", None))
        self.assertEqual((waiter["waits_for"]["owner"], waiter["waits_for"]["lock"]),
                         ("reconcile", owner["holds"][0]["lock"]))


class PoolTest(HangTest):
    def test_workers_wait_for_their_own_pool(self):
        workers = create_pool("report-", 4, FUTURE_GET, "P", FUTURE)
        self.assert_finding(self.find(workers + IDLE_POOL), "thread-pool-starvation", "likely", "report-N")
        self.assertEqual(self.find(workers + [Thread("report-5", IDLE_WORKER, "P")]), [])

    def test_workers_wait_for_a_busy_second_pool(self):
        threads = create_pool("report-", 8, FUTURE_GET, "P", FUTURE) + create_pool("backend-", 2, [frame("sum"), *TASK])
        self.assertEqual(self.find(threads, threads, threads), [])

    def test_requests_are_stuck_only_without_cpu_use(self):
        frames = [*SOCKET_READ, frame("call"), *REQUEST]
        stuck, moving = (create_pool("exec-", 20, frames, cpu_percent=percent) for percent in (0, 0.5))
        self.assert_finding(self.find(stuck, stuck), "thread-pool-starvation", "likely", "20 of the 20", "Shop.call")
        self.assertEqual(self.find(moving, moving, moving), [])
        self.assertEqual(self.find(stuck), [])

    def test_connection_pool(self):
        waiters = create_pool("exec-", 10, BORROW, "P", is_timed=True, cpu_percent=0.5)
        self.assert_finding(self.find(waiters), "resource-pool-exhaustion", "likely", "ConcurrentBag.borrow", "exec-N")
        self.assertEqual(self.find(waiters[:3] + [Thread("exec-11", IDLE_WORKER, "P")]), [])

    def test_semaphore_as_leak_throttle_and_work_queue(self):
        leak, throttle = (create_pool("crawler-", 10, ACQUIRE + TASK, "P", cpu_percent=percent) for percent in (0, 0.5))
        self.assert_finding(self.find(leak, leak), "resource-pool-exhaustion", "likely", "semaphore")
        self.assertEqual(self.find(throttle, throttle, throttle), [])
        self.assertEqual(self.find(*[create_pool("consumer-", 10, ACQUIRE, "P")] * 3), [])

    def test_many_pools_leak_but_one_pool_warms_up(self):
        def create_series(lock):
            return [[dataclasses.replace(thread, name=f"pool-{thread.name}-thread-1")
                     for thread in create_pool("", count, IDLE_WORKER, "P", lock)] for count in (10, 25, 40)]
        finding = self.assert_finding(self.find(*create_series(CONDITION + "@0x{}")), "thread-leak", "likely",
                                      "10, 25, 40")
        self.assertEqual(finding["culprit"], "pool-N-thread-N")
        self.assertEqual(self.find(*create_series(CONDITION + "@0x5000")), [])

    def test_commonest_name_is_reported_at_the_thread_limit(self):
        title = 'Dump Event "systhrow" (00040000) Detail "java/lang/OutOfMemoryError" "{}" received'
        threads = create_pool("session-", 120, SLEEP, "CW") + IDLE_POOL
        for message, expected in ("Failed to create a thread", ["session-N"]), ("Java heap space", []):
            findings = self.find(threads, title=title.format(message))
            self.assertEqual([finding["culprit"] for finding in findings if finding["id"] == "thread-leak"], expected)

    def test_threads_that_pile_up_behind_a_lock_are_no_leak(self):
        self.assert_finding(self.find(*map(create_contention, (10, 30, 50))), "lock-contention", "certain")


class CpuTest(HangTest):
    def test_loop_is_the_innermost_common_frame(self):
        dumps = [[Thread("planner", [frame(inner), frame("findTail"), frame("plan")], cpu_percent=99), *IDLE_POOL]
                 for inner in ("next", "next", "compare")]
        finding = self.assert_finding(self.find(*dumps), "cpu-hot-thread", "certain", "99%")
        self.assertEqual(finding["culprit"], "demo/Shop.findTail")

    def test_busy_worker_with_varying_tasks(self):
        dumps = [[Thread("exec-1", [frame(method), frame("dispatch"), *TASK], cpu_percent=90, allocates=True)]
                 for method in ("parse", "render", "store")]
        self.assertEqual(self.find(*dumps), [])

    def test_one_javacore_needs_a_long_uptime(self):
        for uptime, expected_count in (0, 0), (600, 1):
            path = self.scratch / "javacore.txt"
            text = format_javacore([Thread("main", [frame("spin")])], uptime=max(uptime, 5))
            path.write_text(text.replace("0.010000000", f"{max(uptime, 5) * 0.95:.9f}"))
            self.assertEqual(len(self.analyze(path)["findings"]), expected_count)

    def test_top_is_joined_by_thread_id_and_time(self):
        threads = [Thread("main", WAIT, "CW"), Thread("Default Executor-thread-7", [frame("spin")], cpu_percent=99.9)]
        directory = self.write_series([threads])
        top = directory / "topdashH.out"
        for text in (format_top(threads, 5), format_top(threads, 5, hour=15), format_top(threads, 5).replace(".9",
                                                                                                             ",9")):
            top.write_text(text)
            incident = self.analyze(directory)
            self.assert_finding(incident["findings"], "cpu-hot-thread", "likely", "Default Executor-thread-7", "0x3E9")
            self.assertEqual([source["kind"] for source in incident["sources"]], ["javacore", "top"])
        for text in (format_top(threads, 5).replace("10:00", "10:10"),
                     format_top([dataclasses.replace(thread, name="postgres") for thread in threads], 5)):
            top.write_text(text)
            self.assertEqual(self.analyze(directory)["findings"], [])
        self.assertIn("topdashH.out", self.run_program(top, status=2).stderr)

    def test_crash_after_top_output_is_found(self):
        log = self.scratch / "build.log"
        log.write_text(format_top([Thread("main", [])],
                                  0) + "JVMDUMP039I Processing dump event \"gpf\", detail \"\" at "
                       "2026/03/02 10:00:01 - please wait.\n")
        self.run_program(log, "--fail-on", "crash", status=1)

    def test_exclusive_access_stall(self):
        threads = [Thread("decoder", ["demo/Codec.decode(Native Method)"], flags=0x404000A1), *IDLE_POOL]
        self.assert_finding(self.find(threads, is_exclusive=False), "exclusive-access-stall", "likely",
                            "critical region")
        self.assertEqual(self.find([Thread("reader", SOCKET_READ, flags=0xA1)], is_exclusive=False), [])

    def test_many_threads_that_are_late_for_exclusive_access_are_no_stall(self):
        late = [Thread(f"worker-{index}", [frame("render")], flags=0x21) for index in range(4)]
        self.assertEqual(self.find(late + IDLE_POOL, is_exclusive=False), [])
        self.assert_finding(self.find(late[:1] + IDLE_POOL, is_exclusive=False), "exclusive-access-stall", "possible")
        self.assert_finding(self.find(*[late + IDLE_POOL] * 2, is_exclusive=False), "exclusive-access-stall", "likely")


class ReportTest(HangTest):
    def test_gate_and_fingerprint(self):
        other_code = create_contention(5, [*SOCKET_READ, frame("export")])
        paths = [self.write_series([threads], pid=pid)
                 for pid, threads in enumerate((create_contention(5), create_contention(40), other_code, IDLE_POOL),
                                               100)]
        hashes = [self.analyze(path)["fingerprint"]["hash"] for path in paths]
        self.assertEqual(hashes[0], hashes[1])
        self.assertEqual(len(set(hashes)), 3)
        self.run_program(paths[0], "--fail-on", "hang", status=1)
        self.run_program(paths[0], "--fail-on", "crash")
        self.run_program(paths[3], "--fail-on", "hang")

    def test_verdict_without_a_finding_shows_the_busy_threads(self):
        text = self.run_program(self.write_series([create_pool("exec-", 20, [*SOCKET_READ, frame("call"), *REQUEST])
                                                   + IDLE_POOL])).stdout
        self.assertIn("50 threads: 20 in I/O, 30 idle", text)
        self.assertIn('"exec-1" and 19 more: in network I/O in', text)
        self.assertNotIn("idle-1", text)

    def test_figures_survive_merge_and_escape_names(self):
        threads = create_contention(5) + [Thread("<script>", ["demo/<b>.run(B.java:1)"])]
        saved = self.scratch / "report.json"
        saved.write_text(self.run_program(self.write_series([threads] * 3), "--format", "json").stdout)
        page = self.run_program("merge", saved, "--format", "html").stdout
        for text in 'class="blocking"', 'class="timeline"', 'class="flame"', "&lt;script&gt;", "Shop.lookup: 15":
            self.assertIn(text, page)
        self.assertNotIn("<script>", page)
        self.assertNotIn("<b>.run", page)

    def test_rule_reads_the_thread_model(self):
        rules = self.scratch / "rules.json"
        rules.write_text(json.dumps({"format_version": 1, "rules": [{
            "id": "acme-refresh", "title": "The refresh blocks lookups", "role": "observation",
            "when": {"blocking_frame": "demo/Shop.refresh", "stuck_frame": "demo/Shop.lookup"},
            "summary": "${blocking_thread} blocks ${blocked_count} on ${blocking_lock}."}]}))
        for dump_count, expected in (1, []), (2, ["refresh blocks 2 on demo/Inventory."]):
            (incident,) = self.query(self.write_series([create_contention(2)] * dump_count), "--rules",
                                     rules)["incidents"]
            self.assertEqual([finding["summary"] for finding in incident["findings"]], expected)


class SeriesTest(HangTest):
    def test_threads_compares_dumps_in_the_order_of_time(self):
        threads = [Thread("planner", [frame("plan")], cpu_percent=40), *create_contention(2)]
        paths = sorted(self.write_series([threads] * 3).iterdir(), reverse=True)
        result = validate(self.query("threads", *paths), "threads")
        self.assertEqual([dump["elapsed_ms"] for dump in result["summary"]["dumps"]], [0, 30000, 60000])
        self.assertEqual([(thread["cpu_percent"], thread["unchanged_count"]) for thread in result["threads"][:2]],
                         [(40, 0), (0, 2)])
        self.assertIn("made no progress in the last 3 dumps", self.run_program("threads", *paths).stdout)

    def test_a_copy_is_no_second_dump(self):
        directory = self.write_series([create_contention(5)])
        (directory / "copy.txt").write_bytes((directory / "javacore.0.txt").read_bytes())
        self.assert_finding(self.analyze(directory)["findings"], "lock-contention", "possible")

    def test_threads_refuses_two_jvms(self):
        paths = [self.write_series([IDLE_POOL], pid=pid) for pid in (1, 2)]
        self.assertIn("different JVMs", self.run_program("threads", *paths, status=2).stderr)
