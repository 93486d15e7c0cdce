"""Matching against the index of tracker issues, and the known-issues commands."""
import json
import xml.etree.ElementTree

import jsonschema

from harness import ROOT, CommandTest, validate

TRACKER = "https://tracker.example/issues/"
UPSTREAM = "https://github.com/eclipse-openj9/openj9/issues/"
HEADER = {"format": "j9triage-known-issues", "schema_version": 1, "date": "2026-01-01"}
ASSERTION = {"file": "widget.c", "line": 500, "condition": "((widget->owner) != NULL)"}
FRAMES = ["TR_Widget::fold", "TR_Widget::visit", "TR_Widget::perform"]
MANGLED_FRAMES = ["_ZN9TR_Widget4foldEi", "_ZN9TR_Widget5visitEv", "_ZN9TR_Widget7performEv"]


def create_banner(release="0.51.0", date=20250415):
    return (f"Eclipse OpenJ9 VM (build openj9-{release}, JRE 21 Linux amd64-64-Bit Compressed References {date}_458 "
            "(JIT enabled, AOT enabled)\n")


def create_assertion(file="widget.c", line=500, condition="((widget->owner) != NULL)"):
    return f"10:00:00.000 0x1e7f00 j9vm.225 * ** ASSERTION FAILED ** at ../runtime/vm/{file}:{line}: {condition}\n"


def create_jit_assertion(message):
    return f"Assertion failed at /openj9/runtime/compiler/Widget.cpp:90: false\nVMState: 0x000501ff\n\t{message}\n"


def create_crash(frames, vm_state="0x00057fff", module="libj9jit29.so", date=20250415):
    """A frame is a symbol, or the offset of a stripped frame."""
    lines = [f"(0x00007F00{frame:08X} [{module}+{frame:#x}])" if isinstance(frame, int) else
             f"{frame}+0x10 (0x00007F000000{index}000 [{module}+0x{index}000])"
             for index, frame in enumerate(frames, 1)]
    directory = "/jdk/lib/default" if "j9" in module else "/srv/app"
    return "\n".join([f"Unhandled exception\nType=Segmentation error vmState={vm_state}\nModule={directory}/{module}",
                      f"Target=2_90_{date}_458 (Linux 5.15.0)", "----------- Stack Backtrace -----------", *lines,
                      "-" * 39, ""])


def create_entry(number, site, **members):
    return {"url": f"{TRACKER}{number}", "description": f"Bug {number}", "state": "open", "year": 2025,
            "sites": [site], **members}


class IndexTest(CommandTest):
    def write(self, name, text):
        (self.scratch / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return self.scratch / name

    def write_index(self, *entries):
        return self.write("index.jsonl", "".join(json.dumps(line) + "\n" for line in (HEADER, *entries)))

    def analyze(self, log, *entries):
        report = self.query(self.write("console.log", log), "--known-issues", self.write_index(*entries))
        return report["incidents"][0]

    def match(self, log, *entries):
        """Returns (number, match) for each of `entries` that is named."""
        return [(int(issue["url"].removeprefix(TRACKER)), issue["match"])
                for issue in self.analyze(log, *entries)["known_issues"] if issue["url"].startswith(TRACKER)]

    def render(self, log, *entries, form="text"):
        output = self.run_program(self.write("console.log", log), "--known-issues", self.write_index(*entries),
                                  "--format", form).stdout
        return " ".join(output.split())


class Assertions(IndexTest):
    def test_spelling_of_null_and_line_drift_do_not_matter(self):
        for condition in "((widget->owner) != __null)", "((widget->owner) != ((void *)0))", \
                         "((false && (widget->owner != (0))))":
            self.assertEqual(self.match(create_assertion(line=530, condition=condition),
                                        create_entry(1, {"assertion": ASSERTION})), [(1, "exact")], condition)

    def test_distant_line_or_changed_condition_is_similar(self):
        entry = create_entry(1, {"assertion": ASSERTION})
        for log, difference in ((create_assertion(line=2500), "its assertion is at line 500"),
                                (create_assertion(condition="((widget->owner) == NULL)"), "its condition is")):
            issue, = self.analyze(log, entry)["known_issues"]
            self.assertEqual(issue["match"], "similar")
            self.assertIn(difference, issue["differences"][0])

    def test_another_assertion_of_the_file_is_not_named(self):
        self.assertEqual(self.match(create_assertion(line=2500, condition="((count > limit))"),
                                    create_entry(1, {"assertion": ASSERTION})), [])

    def test_generic_conditions_are_never_exact(self):
        for condition in "((0 ))", "((false))", "((memoryCorruptionDetected))", \
                         "((false && ((UDATA)0x99669966 == clazz->eyecatcher)))":
            entry = create_entry(1, {"assertion": {**ASSERTION, "condition": condition}})
            self.assertEqual(self.match(create_assertion(condition=condition), entry), [(1, "similar")], condition)

    def test_shared_site_is_exact_only_for_duplicates(self):
        first, second = (create_entry(number, {"assertion": ASSERTION}) for number in (1, 2))
        self.assertEqual(sorted(self.match(create_assertion(), first, second)), [(1, "similar"), (2, "similar")])
        self.assertEqual(sorted(self.match(create_assertion(), first, {**second, "duplicates": [first["url"]]})),
                         [(1, "exact"), (2, "exact")])

    def test_message_identifies_an_unconditional_jit_assertion(self):
        entries = [create_entry(number, {"assertion": {"file": "Widget.cpp", "line": 90, "condition": "false"},
                                         "messages": [message]})
                   for number, message in enumerate(["widget 0x7f00 has no owner at index 3", "cannot fold this node"])]
        self.assertEqual(self.match(create_jit_assertion("widget 00007FF79620A980 has no owner at index 40"),
                                    *entries)[0], (0, "exact"))
        self.assertEqual({match for _, match in self.match(create_jit_assertion("something else is wrong"), *entries)},
                         {"similar"})

    def test_later_assertion_is_evidence_but_never_exact(self):
        log = create_assertion(file="first.c") + create_assertion().replace("0x1e7f00", "0x2e7f00")
        self.assertEqual(self.match(log, create_entry(1, {"assertion": ASSERTION})), [(1, "similar")])

    def test_ties_go_to_the_nearest_year(self):
        entries = [create_entry(year, {"assertion": ASSERTION}, year=year) for year in (2019, 2025, 2023)]
        self.assertEqual([number for number, _ in self.match(create_banner() + create_assertion(), *entries)],
                         [2025, 2023, 2019])


class Stacks(IndexTest):
    def test_mangled_frames_match(self):
        entry = create_entry(1, {"frames": ["TR::Widget::fold", *FRAMES[1:]]})
        for frames in (["_ZThn88_N2TR6Widget4foldEi", MANGLED_FRAMES[1] + ".cold", MANGLED_FRAMES[2]],
                       ["fold__Q2_2TR6WidgetFi", "IPRA.$visit__9TR_WidgetFv", "perform__9TR_WidgetFv"]):
            self.assertEqual(self.match(create_crash(frames), entry), [(1, "exact")], frames)

    def test_other_callers_rank_lower_and_are_not_exact(self):
        self.assertEqual(self.match(create_crash([FRAMES[0], "TR_Other::run"]), create_entry(1, {"frames": FRAMES}),
                                    create_entry(2, {"frames": ["TR_Gadget::fold", "TR_Other::run"]})),
                         [(1, "similar"), (2, "similar")])

    def test_rare_frame_outranks_a_common_one(self):
        entries = [create_entry(number, {"frames": ["commonHelper", f"caller{number}"]}) for number in range(2, 60)]
        self.assertEqual(self.match(create_crash(["commonHelper", "rareCaller"]), *entries,
                                    create_entry(1, {"frames": ["rareCaller"]}))[0], (1, "similar"))

    def test_collector_interpreter_and_third_party_stacks_are_never_exact(self):
        interpreter = ["VM_BytecodeInterpreterCompressed::run", *FRAMES]
        for log, frames in ((create_crash(FRAMES, vm_state="0x0002000f"), FRAMES),
                            (create_crash(interpreter), interpreter),
                            (create_crash(FRAMES, vm_state="0x00040000", module="libcodec.so"), FRAMES)):
            self.assertEqual(self.match(log, create_entry(1, {"frames": frames})), [(1, "similar")], log)

    def test_vm_state_alone_names_nothing(self):
        entry = create_entry(1, {"signal": "SIGSEGV", "vm_state": "0x0002000f"})
        self.assertEqual(self.analyze(create_crash([], vm_state="0x0002000f", module="libj9gc29.so", date=20100101),
                                      entry)["known_issues"], [])

    def test_offsets_belong_to_one_build(self):
        entry = create_entry(1, {"offsets": ["libj9jit29.so+0x111110", "libj9jit29.so+0x222220"],
                                 "build": {"date": 20250415}})
        self.assertEqual(self.match(create_crash([0x111110, 0x222220]), entry), [(1, "exact")])
        self.assertEqual(self.match(create_crash([0x111110, 0x333330]), entry), [(1, "similar")])
        self.assertEqual(self.match(create_crash([0x111110, 0x333330], date=20250721), entry), [])

    def test_old_issue_without_a_fix_is_not_exact(self):
        self.assertEqual(self.match(create_crash(FRAMES), create_entry(1, {"frames": FRAMES}, year=2019)),
                         [(1, "similar")])


class Releases(IndexTest):
    FIXED = create_entry(1, {"assertion": ASSERTION}, state="closed", workaround="Use -Xint",
                         fix={"releases": ["0.51.0", "0.54.0"], "missing_in": ["0.53.0"]})

    def test_affected_releases_are_a_set(self):
        for release, expected in (("0.49.0", ["exact", "0.51.0", True]), ("0.51.0", ["similar", "0.51.0", False]),
                                  ("0.53.0", ["exact", "0.54.0", True]), ("0.54.0", ["similar", "0.51.0", False])):
            issue, = self.analyze(create_banner(release) + create_assertion(), self.FIXED)["known_issues"]
            self.assertEqual([issue["match"], issue["fixed_in"], issue["applies"]], expected, release)

    def test_absent_precondition_is_not_called_a_fix(self):
        issue, *_ = self.query(self.make_core("bad-receiver"))["incidents"][0]["known_issues"]
        self.assertEqual([issue["match"], issue["applies"], issue["differences"]],
                         ["similar", False, ["the signature rules it out for this JVM"]])

    def test_first_screen_gives_each_answer(self):
        is_open = create_entry(1, {"assertion": ASSERTION})
        for log, entry, expected in (
                (create_banner("0.49.0") + create_assertion(), self.FIXED,
                 f"fixed in OpenJ9 0.51.0, and this JVM (0.49.0) lacks the fix: upgrade. Bug 1 {TRACKER}1 Workaround"),
                (create_assertion(), self.FIXED, "fixed in OpenJ9 0.51.0: upgrade if this JVM is older."),
                (create_assertion(), is_open, "It is known, and was open"),
                (create_banner("0.56.0") + create_assertion(), self.FIXED, "Perhaps a regression"),
                (create_assertion(line=2500), is_open, "It looks like this: Bug 1 (open), but its assertion is at"),
                (create_assertion(file="gadget.c"), is_open, "Nothing close in the index of")):
            self.assertIn(expected, self.render(log, entry))

    def test_match_changes_neither_findings_nor_fingerprint(self):
        matched, unmatched = self.analyze(create_assertion(), self.FIXED), self.analyze(create_assertion())
        self.assertNotEqual(matched.pop("known_issues"), unmatched.pop("known_issues"))
        self.assertEqual(matched, unmatched)


class Reports(IndexTest):
    ENTRY = create_entry(1, {"assertion": ASSERTION}, description="<b>@someone</b> \x1b[2J")

    def test_every_format_names_the_issue_as_text(self):
        for form in "text", "markdown", "html", "junit", "sarif":
            output = self.render(create_assertion(), self.ENTRY, form=form)
            self.assertIn(f"{TRACKER}1", output, form)
            self.assertNotIn("\x1b", output, form)
        self.assertIn("`<b>@someone</b>`", self.render(create_assertion(), self.ENTRY, form="markdown"))
        self.assertNotIn("<b>@", self.render(create_assertion(), self.ENTRY, form="html"))
        xml.etree.ElementTree.fromstring(self.render(create_assertion(), self.ENTRY, form="junit"))

    def test_report_fits_its_schema_and_survives_merge(self):
        report = validate(self.query(self.write("console.log", create_assertion()), "--known-issues",
                                     self.write_index(self.ENTRY)), "report")
        merged = self.query("merge", self.write("report.json", json.dumps(report)))
        self.assertEqual(merged["incidents"][0]["known_issues"], report["incidents"][0]["known_issues"])

    def test_search_link_is_live_in_markdown(self):
        self.assertIn(f"<br>{UPSTREAM[:-1]}?q=is%3Aissue+%22gadget.c%22+%22widget%22",
                      self.render(create_assertion(file="gadget.c"), form="markdown"))

    def test_search_link_holds_no_names_of_the_application(self):
        log = create_crash(["secretFunction"], vm_state="0x00040000", module="libsecret.so")
        self.assertEqual(self.analyze(log)["known_issue_search"]["url"],
                         f"{UPSTREAM[:-1]}?q=is%3Aissue+%22vmState%3D0x00040000%22")

    def test_bugs_that_have_signatures_are_named_from_real_dumps(self):
        for name, number in (("gc-null-class-object", 10541), ("jit-vpic-masked-eyecatcher", 11179),
                             ("jvmti-stale-jmethodid", 17466), ("vm-in-native-assertion", 22337),
                             ("jvmti-callback-recursion", 16229)):
            incident = self.query(ROOT / f"fixtures/cores/{name}.core.zst")["incidents"][0]
            upstream = next(finding["upstream"] for finding in incident["findings"] if finding["id"] == name)
            issue = next(issue for issue in incident["known_issues"] if issue["url"] == f"{UPSTREAM}{number}")
            self.assertEqual(issue["match"] == "exact", upstream["applies"] is True, name)
            self.assertEqual(issue["fixed_in"], upstream["fixed_in"], name)

    def test_javacore_matches_like_a_log(self):
        crash = ROOT / "fixtures/crashes/vm-in-native-assertion"
        for path in crash / "console.log", *crash.glob("javacore*"):
            self.assertEqual(self.query(path)["incidents"][0]["known_issues"][0]["url"], f"{UPSTREAM}22337", path)

    def test_failures_that_are_no_crash_name_nothing(self):
        for name in "java-heap-oom", "java-deadlock":
            incident = self.query(ROOT / "fixtures/crashes" / name)["incidents"][0]
            self.assertEqual([incident["known_issues"], incident["known_issue_search"]], [[], None])


class IndexFiles(IndexTest):
    def test_built_in_files_fit_the_schema(self):
        issues = validate(self.query("known-issues", "search"), "known-issues")["issues"]
        lines = [[json.loads(line) for line in path.read_text().splitlines()]
                 for path in (ROOT / "plugins/known-issues").iterdir()]
        self.assertEqual(len(issues), sum(len(file) - 1 for file in lines))
        for file in lines:
            validate(file[0], "known-issues-index")
        with self.assertRaises(jsonschema.ValidationError):
            validate({"url": TRACKER, "site": []}, "known-issues-index")

    def test_files_as_users_save_them(self):
        text = self.write_index(create_entry(1, {"assertion": ASSERTION}, later_member=[1])).read_text()
        for saved in text.replace("\n", "\r\n\r\n").encode(), text.encode("utf-8-sig"), text.encode("utf-16"), \
                text.rstrip().encode():
            result = self.query("known-issues", "search", "widget.c", "--known-issues", self.write("saved", saved))
            self.assertEqual([issue["url"] for issue in result["issues"]], [f"{TRACKER}1"])

    def test_malformed_files_are_refused_with_their_location(self):
        header = json.dumps(HEADER) + "\n"
        for text, expected in (("", "the file is empty"), ("[]", "line 1: not an index of known issues"),
                               (json.dumps({**HEADER, "schema_version": 2}), "upgrade j9triage"),
                               (header + '{"url":"a"}\n{"url":"b', "line 3: not valid JSON at column 9"),
                               (header + '{"url":"a","sites":[{"frames":3}]}', "line 2: .sites[0].frames is not a"),
                               (header + "{}", "line 2: .url is missing")):
            path = self.write("index.jsonl", text)
            message = self.run_program(self.write("log", create_assertion()), "--known-issues", path, status=64).stderr
            self.assertIn(str(path), message)
            self.assertIn(expected, message)


class Commands(IndexTest):
    ISSUES = [
        {"url": f"{TRACKER}1", "title": "Crash at start", "state": "CLOSED", "createdAt": "2025-05-01T00:00:00Z",
         "body": f"password=hunter2\r\n```\r\n{create_banner()}{create_assertion()}```".replace("\n", "\r\n"),
         "comments": [{"author": {"login": "a"}, "body": create_assertion()}], "labels": []},
        {"url": f"{TRACKER}2", "title": "Only a comment has the log", "state": "OPEN", "body": None,
         "createdAt": "2025-05-01T00:00:00Z",
         "comments": [{"body": create_crash(MANGLED_FRAMES)}, {"body": "Duplicate of #7"}]},
        {"url": f"{TRACKER}3", "title": "A question", "state": "OPEN", "body": "How do I build it?", "comments": []},
    ]

    def import_issues(self, issues):
        index = self.scratch / "imported.jsonl"
        summary = self.query("known-issues", "import", self.write("issues.json", json.dumps(issues)), "-o", index)
        return index, validate(summary, "known-issues")

    def test_imported_issues_match(self):
        index, summary = self.import_issues(self.ISSUES)
        self.assertEqual([summary["issues_read"], summary["issues_indexed"]], [3, 2])
        _, first, second = (validate(json.loads(line), "known-issues-index") for line in index.read_text().splitlines())
        self.assertEqual([first["state"], first["releases"], len(first["sites"])], ["closed", ["0.51.0"], 1])
        self.assertEqual([second["sites"][0]["frames"], second["duplicates"]], [FRAMES, [f"{TRACKER}7"]])
        self.assertNotIn("hunter2", index.read_text())
        for number, log in (1, create_assertion()), (2, create_crash(FRAMES)):
            issue = self.query(self.write("log", log), "--known-issues", index)["incidents"][0]["known_issues"][0]
            self.assertEqual([issue["url"], issue["match"]], [f"{TRACKER}{number}", "exact"])

    def test_import_works_in_a_pipe(self):
        output = self.run_program("known-issues", "import", "-", input=json.dumps(self.ISSUES).encode("utf-16")).stdout
        self.assertEqual(output.splitlines()[1:], self.import_issues(self.ISSUES)[0].read_text().splitlines()[1:])

    def test_edited_import_is_validated_again(self):
        index, _ = self.import_issues(self.ISSUES)
        index.write_text(index.read_text().replace('"line":500', '"line":"500"'))
        self.assertIn("line 2: .sites[0].assertion.line is not an integer",
                      self.run_program("known-issues", "search", "--known-issues", index, status=64).stderr)

    def test_imported_copy_of_a_built_in_issue_keeps_its_fix(self):
        index, _ = self.import_issues([{"url": f"{UPSTREAM}13414", "body": create_assertion()}])
        incident, = self.query(self.write("log", create_assertion()), "--known-issues", index)["incidents"]
        built_in, = self.query("known-issues", "show", 13414)["issues"]
        self.assertEqual(incident["known_issues"][0]["fixed_in"], built_in["fix"]["releases"][0])

    def test_malformed_import_is_refused_with_its_location(self):
        for text, expected in (('[{"url":"a","body":"b"},\n{"url":', "not valid JSON at line 2"),
                               ('[{"url":"a"},{"url":"b","comments":[{"body":1}]}]', "[1].comments[0].body is not a"),
                               ('[{"number":1,"body":"b"}]', "[0].url is missing"),
                               ('[{"url":"a"}]', "no issue has a body"), ("{}", "is not a list")):
            output = self.scratch / "output"
            done = self.run_program("known-issues", "import", self.write("in.json", text), "-o", output, status=2)
            self.assertIn(expected, done.stderr)
            self.assertFalse(output.exists())

    def test_search_needs_every_word_among_the_values(self):
        index = self.write_index(create_entry(1, {"assertion": ASSERTION}), create_entry(2, {"frames": FRAMES}))
        for words, expected in ((["WIDGET", "tracker.example"], [2, 1]), (["widget.c:500"], [1]),
                                (["tr_widget::fold"], [2]), (["widget", "frames"], [])):
            issues = self.query("known-issues", "search", *words, "--known-issues", index)["issues"]
            self.assertEqual([issue["url"] for issue in issues], [f"{TRACKER}{number}" for number in expected])

    def test_show_takes_a_number_a_url_or_a_duplicate(self):
        for name in "10541", "#10541", f"{UPSTREAM}10541#issuecomment-1":
            self.assertRegex(self.run_program("known-issues", "show", name).stdout, r"Fixed in +0\.24\.0\n")
        index = self.write_index(create_entry(1, {"frames": FRAMES}, duplicates=[f"{TRACKER}9999999"]))
        self.assertEqual(self.query("known-issues", "show", 9999999, "--known-issues", index)["issues"][0]["url"],
                         f"{TRACKER}1")
        self.assertIn("'0541'", self.run_program("known-issues", "show", "0541", status=64).stderr)
