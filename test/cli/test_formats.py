"""What each format says, and that text from a dump stays text in it."""
import json
import os
import pty
import re
import subprocess
import unittest
from xml.etree import ElementTree

import jsonschema

from harness import PROGRAM, ROOT
from reports import (FORMATS, UPSTREAM, ReportTest, crash, finding, full_incident, incident, java, native,
                     validate_report)

HOSTILE = ('::error::工人 <1> "q" \x1b[31m\r\n::stop-commands::x ##[error] ##vso[task] ##teamcity[x] ]]> '
           '--> \ufffe\u202e '
           '</pre></details><img src=x> <script>window.ran=1</script> ``` ` | \\| @octocat #12 [a](http://b.example) '
           '![i](x) **b** {0} &amp; www.c.example' + " ::x" * 40)
COMMAND = "java -Xjit:exclude={demo/Shop.tax*} -Xshareclasses:none -jar shop.jar"


def many_bugs(count):
    return [{**full_incident(f"w{number}"), "findings": [finding(f"bug-{number}", upstream=UPSTREAM)]}
            for number in range(count)]


class EveryFormatTest(ReportTest):
    def test_names_reach_neither_the_terminal_nor_the_ci_system(self):
        for form in FORMATS:
            with self.subTest(form):
                output = self.render(form, full_incident(HOSTILE), crash("log", native("\u3000::x", 1), path="::y"))
                self.assertIn("工人", output)
                self.assertNotRegex(output, r"[\x00-\x09\x0b-\x1f]|(?m:^\s*::)|##[a-z]*\[")

    def test_cores_fit_the_schema_and_render_alike_from_the_saved_report(self):
        for cores in sorted(ROOT.glob("fixtures/cores/*.zst")), *([self.make_core(scene, name=scene)]
                                                                  for scene in ("healthy", "deadlock", "heap-oom")):
            self.run_program("triage", *cores, *(f"--output={form}={self.scratch / form}" for form in FORMATS))
            report = validate_report(json.loads((self.scratch / "json").read_text()))
            self.assertEqual(len(report["groups"]), len(cores))
            for form in FORMATS:
                self.assertEqual(self.run_program("merge", self.scratch / "json", "--format", form).stdout,
                                 (self.scratch / form).read_text())

    def test_json_keeps_names_exactly(self):
        self.assertEqual(self.merge(full_incident(HOSTILE))["incidents"][0]["failure"]["thread"]["name"], HOSTILE)


class TextTest(ReportTest):
    def test_the_verdict_fits_the_first_screen(self):
        screen = " ".join(" ".join(self.render("text", full_incident()).splitlines()[:24]).split())
        for words in ("crashed with SIGSEGV", "while reading 0x18", "libj9gc29.so+0x1d9c3a", 'Thread "worker"',
                      "worker has no class object", "fixed in OpenJ9 0.24.0, and this JVM (0.15.1) lacks the fix",
                      UPSTREAM["url"], "worker should go"):
            self.assertIn(words, screen)

    def test_a_look_alike_is_not_called_the_bug(self):
        cause = finding("shape", upstream={**UPSTREAM, "applies": False})
        self.assertIn("Not this one", self.render("text", crash("log", native("libx.so", 1), findings=[cause])))

    def test_every_kind_of_failure_has_a_title(self):
        titles = {"startup": "failed to start", "jni-check": "-Xcheck:jni", "criu": "CRIU", "killed": "was killed",
                  "exception": "StackOverflowError", "undetermined": "possibly a crash"}
        for kind, title in titles.items():
            text = self.render("text", incident("log", kind, exception="java/lang/StackOverflowError"))
            self.assertIn(title, text.splitlines()[1])

    def test_a_forwarding_frame_is_not_named_as_the_caller(self):
        stack = [java("com/sun/jna/Native.invokeInt", "native"), java("demo/Shop.tax", line=66)]
        direct = self.render("text", crash("log", native("libc.so.6", 1), native("libx.so", 2, "parse")))
        forwarded = self.render("text", crash("log", native("libc.so.6", 1),
                                              native("libj9vm29.so", 2, "ffi_call_unix64"), java_stack=stack))
        self.assertIn("Called from parse", direct)
        self.assertNotIn("Called from", forwarded)
        self.assertIn("Application code: demo/Shop.tax(line 66)", forwarded)

    def test_implicit_options_are_omitted(self):
        implicit = ["-Xlockword:mode=default,noLockword=java/lang/String,noLockword=java/util/MapEntry,noLockword=x",
                    "-Xoptionsfile=/jdk/lib/options.default", "-Xjcl:jclse29", "-Dsun.java.launcher=***"]
        explicit = ["-Xlockword:mode=all", "-Xoptionsfile=/app/options", "-Dtoken=***"]
        text = self.render("text", incident("core", "none", vm={"options": implicit + explicit}))
        self.assertEqual(text.split("JVM options\n")[1].split(), explicit)

    def test_an_unknown_failure_says_so_and_what_to_collect(self):
        text = self.render("text", {**crash("log", native("libx.so", 1)), "next_steps": ["Keep the core."]})
        self.assertRegex(text, r"Why +Unknown")
        self.assertRegex(text, r"What to do +- Keep the core")

    def test_a_dump_whose_reason_is_lost_is_not_called_healthy(self):
        lost = {**incident("core", "none"), "diagnostics": [{"code": "reason-unknown", "message": "", "damage": True}]}
        self.assertIn("No crash", self.render("text", incident("core", "none")))
        for made in lost, incident("core", "undetermined"):
            text = self.render("text", made)
            self.assertNotIn("No crash", text)
            self.assertIn("it may be a crash", text)
        self.assertIn("<error", self.render("junit", lost))
        self.assertEqual(len(self.merge(lost, incident("core", "none"))["groups"]), 2)

    def test_without_a_cause_an_observation_gives_the_advice(self):
        text = self.render("text", incident("core", "none", [finding("stuck", "observation", advice=["Unlock."])]))
        self.assertRegex(text, r"What to do +- Unlock")
        self.assertEqual(text.count("Unlock"), 1)

    def test_stacks_show_recursion_and_guesses(self):
        text = self.render("text", full_incident())
        self.assertIn("recursion: 2 frames, 600 times over", text)
        self.assertRegex(text, r"#1201 +libc.so.6\+0x891f5 +\[guessed")

    def test_prose_is_wrapped_but_no_command(self):
        text = self.render("text", full_incident())
        self.assertIn(f"`{COMMAND}`", text)
        self.assertLessEqual(max(map(len, text.splitlines())), 100)

    def test_several_incidents_start_with_a_table(self):
        lines = self.render("text", full_incident("a"), full_incident("b"), incident("core", "none")).splitlines()
        self.assertEqual(lines[1], "3 incidents in 2 groups")
        self.assertRegex(lines[4], r"1 +2 +gc-null-class-object +SIGSEGV")

    def on_terminal(self, *options, **environment):
        reader, writer = pty.openpty()
        with os.fdopen(reader, "rb", 0) as screen, os.fdopen(writer, "wb") as terminal:
            subprocess.run([PROGRAM, "merge", self.save(incident("log", "abort")), *options], stdout=terminal,
                           env={"TERM": "xterm", **environment}, check=True)
            return screen.read(4096).decode()

    def test_colour(self):
        self.assertIn("\x1b[", self.on_terminal())
        self.assertNotIn("\x1b[", self.on_terminal(NO_COLOR="1"))
        self.assertNotIn("\x1b[", self.on_terminal("--color", "never"))
        coloured = self.render("text", full_incident(), options=["--color", "always"])
        self.assertIn("\x1b[", coloured)
        self.assertEqual(re.sub(r"\x1b\[[0-9;]*m", "", coloured), self.render("text", full_incident()))


class MarkdownTest(ReportTest):
    def as_html(self, *incidents):
        markdown = self.render("markdown", *incidents)
        command = "cmark-gfm --unsafe -e table -e autolink -e strikethrough".split()
        return subprocess.run(command, input=markdown, text=True, capture_output=True, check=True).stdout

    def test_names_make_no_markup(self):
        def tags(name):
            html = self.as_html(full_incident(name), crash("log", native(name, 1)))
            prose = re.sub(r"<code.*?</code>", "", html, flags=re.S)
            self.assertNotRegex(prose, "@octocat|#12")
            return re.findall("<[^>]*>", prose)
        self.assertEqual(tags(HOSTILE), tags("plain"))

    def test_a_title_is_suggested_and_commands_are_code(self):
        html = self.as_html(full_incident())
        self.assertRegex(html, r"Suggested title:</strong> <code>SIGSEGV in .*\[gc-null-class-object\]</code>")
        self.assertIn(f"<code>{COMMAND}</code>", html)

    def test_it_fits_an_issue(self):
        deep = full_incident("##[x] " * 1000)
        deep["failure"]["java_stack"] *= 500
        for incidents in many_bugs(400), [deep]:
            markdown = self.render("markdown", *incidents)
            self.assertLess(len(markdown.encode()), 65536)
            self.assertIn("What failed", markdown)
            self.assertIn("omitted", markdown.lower())


class JunitTest(ReportTest):
    def test_each_outcome(self):
        known = crash("log", native("libx.so", 1), path="same")
        saved = self.save(known, {**known, "vm": {"pid": 1}}, full_incident(HOSTILE), incident("core", "none"),
                          failed_inputs=[{"path": "same", "message": "the file is empty"}])
        xml = self.run_program("merge", saved, "--baseline", self.save(known), "--format", "junit", status=2).stdout
        subprocess.run(["xmllint", "--noout", "-"], input=xml, text=True, check=True)
        suite = ElementTree.fromstring(xml).find("testsuite")
        for total, path, count in (("tests", "testcase", 5), ("failures", "*/failure", 1), ("errors", "*/error", 1),
                                   ("skipped", "*/skipped", 2)):
            self.assertEqual((int(suite.get(total)), len(suite.findall(path))), (count, count))
        self.assertEqual(len({case.get("name") for case in suite}), 5)
        self.assertIn('工人 <1> "q"', suite.find("*/failure").text)

    def test_no_crash_is_one_passing_case(self):
        cases = ElementTree.fromstring(self.render("junit")).findall("*/testcase")
        self.assertEqual([len(case) for case in cases], [0])


class SarifTest(ReportTest):
    def sample(self):
        known = crash("log", native("libx.so", 1), path="/logs/a b#1.log")
        saved = self.save(known, full_incident(HOSTILE), incident("core", "none"),
                          failed_inputs=[{"path": "core.1", "message": "the file is empty"}])
        done = self.run_program("merge", saved, "--baseline", self.save(known), "--format", "sarif", status=2)
        return json.loads(done.stdout)

    def test_results(self):
        run = self.sample()["runs"][0]
        self.assertEqual([(result["ruleId"], result["level"], result["baselineState"]) for result in run["results"]],
                         [("gc-null-class-object", "error", "new"), ("java-deadlock", "note", "new"),
                          ("unknown-cause", "warning", "unchanged")])
        for result in run["results"]:
            self.assertEqual(run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"], result["ruleId"])
        self.assertEqual(run["results"][2]["relatedLocations"][0]["physicalLocation"]["artifactLocation"]["uri"],
                         "file:///logs/a%20b%231.log")
        self.assertIn(r"\[a\](http://b.example)", run["results"][0]["message"]["text"])
        self.assertIn("{{0}}", run["results"][0]["message"]["text"])
        self.assertFalse(run["invocations"][0]["executionSuccessful"])

    def test_an_alert_is_the_same_in_every_run(self):
        def identify_alert(path, offset):
            log = json.loads(self.render("sarif", crash("log", native("libx.so", offset), path=path)))
            result, = log["runs"][0]["results"]
            return result["locations"], result["partialFingerprints"]["primaryLocationLineHash"]
        first = identify_alert("core.20250101.42.dmp", 1)
        self.assertEqual(identify_alert("core.20250102.43.dmp", 1), first)
        self.assertNotEqual(identify_alert("core.20250101.42.dmp", 2)[1], first[1])

    @unittest.skipUnless("SARIF_SCHEMA" in os.environ, "`make test-sarif` fetches the schema and runs this")
    def test_against_the_published_schema(self):
        with open(os.environ["SARIF_SCHEMA"], encoding="utf-8") as file:
            schema = json.load(file)
        for log in self.sample(), json.loads(self.render("sarif")):
            jsonschema.validate(log, schema)
