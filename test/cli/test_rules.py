import json
import re
import subprocess

import jsonschema
from crash_logs import LogTest, assertion, banner, crash
from harness import ROOT

SCHEMA = json.loads((ROOT / "docs/schemas/rules.schema.json").read_text())
LOG = banner("0.40.0") + crash(state=0x40000, module="/srv/libcodec-1.2.so", rcx=0xabc,
                               frames=["width@libcodec-1.2.so", "@libcodec-1.2.so", "decode_frame@libcodec-1.2.so"])


class RulesTest(LogTest):
    def save(self, content):
        path = self.scratch / "rules.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return "--rules", path

    def rules(self, *changes):
        return {"format_version": 1,
                "rules": [{"id": "ours", "title": "Ours", "when": {"kind": "signal"}, **change} for change in changes]}

    def finding(self, log=LOG, **rule):
        jsonschema.validate(self.rules(rule), SCHEMA)
        findings = self.incident(log, *self.save(self.rules(rule)))["findings"]
        return next((finding for finding in findings if finding["id"] == "ours"), None)

    def test_the_example_outranks_the_catalogue(self):
        cause = self.assert_cause(LOG, "acme-codec-null-frame", options=("--rules", ROOT / "plugins/example"))
        self.assertEqual((cause["summary"], cause["evidence"]),
                         ("libcodec 1.2 read through a null frame.", ["It read 0x18."]))

    def test_conditions(self):
        for holds, fails in [
            ({"signal": ["SIGBUS", "SIGSEGV"]}, {"signal": "SIGBUS"}),
            ({"vm_state": "0x00040000"}, {"vm_state": {"from": "0x40001"}}),
            ({"signal_code": {"from": -6, "before": 2}}, {"signal_code": {"before": 0}}),
            ({"module": {"pattern": "codec"}}, {"module": "codec"}),
            ({"register": "0xabc"}, {"register": "0xabd"}),
            ({"register.rcx": 0xabc}, {"register.rax": 0xabc}),
            ({"native_symbol": {"is": "decode_frame", "within": 3}},
             {"native_symbol": {"is": "decode_frame", "within": 2}}),
            ({"release": {"from": "0.9.0", "before": "0.41.0"}}, {"release": {"before": "0.40.0"}}),
            ({"compiling": False}, {"compiling": True}),
            ({"not": {"compiling": "x"}}, {"not": {"kind": "signal"}}),
            ({"any": [{"kind": "oom"}, {"os": "Linux"}]}, {"any": [{"kind": "oom"}, {"os": "AIX"}]}),
            ({"all": [{"register": 1}, {"register": 2}]}, {"all": [{"register": 1}, {"register": 3}]}),
        ]:
            self.assertIsNotNone(self.finding(when=holds), holds)
            self.assertIsNone(self.finding(when=fails), fails)
        self.assertIsNone(self.finding(crash(), when={"release": {"before": "0.41.0"}}))
        self.assertIsNotNone(self.finding(assertion("j9vm.1", "a.c", "(x > 1)"),
                                          when={"assertion_file": "a.c", "assertion_line": 77}))

    def test_loaded_libraries(self):
        core = self.make_core("hooked-park")
        for library, count in ("libj9gc29.so", 1), ("libabsent.so", 0):
            rules = self.save(self.rules({"when": {"library": library}}))
            findings = self.query("triage", core, *rules)["incidents"][0]["findings"]
            self.assertEqual(sum(finding["id"] == "ours" for finding in findings), count)

    def test_lines_with_unknown_values_are_omitted(self):
        finding = self.finding(
            when={"any": [{"module": {"pattern": "(?<lost>lib)"}, "kind": "oom"}, {"kind": "signal"}]},
            summary=["${compiling}", "${lost}"], role="observation",
            confidence=[{"when": {"kind": "oom"}, "text": "certain"}, "possible"],
            evidence=["${compiling}", "$${signal} is ${signal}",
                      {"when": {"os": {"pattern": "(?<l>.)"}}, "text": "${l}"}])
        self.assertEqual([finding[key] for key in ("summary", "role", "confidence", "evidence")],
                         ["Ours", "observation", "possible", ["${signal} is SIGSEGV", "L"]])

    def test_values_in_commands_are_quoted_for_the_shell(self):
        for method in "a/B.c()V", "a/B$1.it's\"x\"()V", "a/$(id);*.x\\()V", "a/B.`id`()V":
            template = "`printf '%s\\n' a=${compiling} 'b=${compiling}' \"c=${compiling}\"`"
            advice = self.finding(crash(lines=[f"Method_being_compiled={method}"]), advice=template)["advice"][0]
            self.assertEqual(advice.count("`"), 2)
            words = subprocess.run(["sh", "-c", advice.strip("`")], capture_output=True, text=True).stdout.split()
            self.assertEqual(words, [f"{key}={method.replace('`', '?')}" for key in "abc"])

    def test_upstream_applies_only_before_its_fix(self):
        for log, fixed_in, applies in (LOG, "0.41.0", True), (LOG, "0.40.0", False), (crash(), "0.41.0", None):
            upstream = {"url": "https://example.com/1", "fixed_in": fixed_in}
            self.assertEqual(self.finding(log, upstream=upstream)["upstream"], {**upstream, "applies": applies})

    def test_the_most_specific_is_the_cause_and_what_it_implies_is_dropped(self):
        rules = self.rules({"id": "a", "specificity": 500}, {"id": "b", "specificity": 600, "implies": "c"},
                           {"id": "c", "specificity": 400}, {"id": "d", "specificity": 100})
        self.assert_cause(LOG, "b", options=self.save(rules), observed=["a"])

    def test_build_date_shows_that_a_fix_is_missing(self):
        upstream = {"url": "https://example.com/1", "fixed_in": "0.24.0"}
        for date, applies in (20190717, True), (20210120, None):
            self.assertEqual(self.finding(crash(date=date), upstream=upstream)["upstream"]["applies"], applies)

    def test_applicable_bug_outranks_a_fixed_one_in_either_order(self):
        fixed = {"id": "fixed", "specificity": 2000, "upstream": {"url": "https://example.com/1", "fixed_in": "0.24.0"}}
        unfixed = {"id": "unfixed", "upstream": {"url": "https://example.com/2", "fixed_in": "0.55.0"}}
        for rules in (fixed, unfixed), (unfixed, fixed):
            self.assert_cause(LOG, "unfixed", options=self.save(self.rules(*rules)), observed=["fixed"])
        self.assert_cause(LOG, "fixed", options=self.save(self.rules(fixed)))

    def test_verdict_says_why_a_bug_does_not_apply(self):
        has_fix = "has the fix"
        core = self.make_core("bad-receiver")
        self.assertNotIn(has_fix, " ".join(self.run_program(core).stdout.split()))
        rules = self.save(self.rules({"upstream": {"url": "https://example.com/1", "fixed_in": "0.15.0"}}))
        self.assertIn(has_fix, " ".join(self.run_program(core, *rules).stdout.split()))

    def test_heap_evidence_does_not_depend_on_the_cause(self):
        core = self.make_core("heap-oom")
        expected = self.query("triage", core)["incidents"][0]["retainers"]
        self.assertTrue(expected)
        for rule in {}, {"implies": "java-heap-oom"}, {"id": "java-heap-oom", "heap_evidence": "leak-suspects"}:
            incident = self.query("triage", core, *self.save(self.rules({"when": {"kind": "oom"}, **rule})))
            self.assertEqual(incident["incidents"][0]["findings"][0]["summary"][:4], "Ours")
            self.assertEqual(incident["incidents"][0]["retainers"], expected)

    def test_rule_replaces_a_built_in_signature_with_its_id(self):
        rules = self.save(self.rules({"id": "gc-crash"}))
        self.assertEqual(self.assert_cause(crash(state=0x2000f), "gc-crash", options=rules)["summary"], "Ours")

    def test_pattern_that_exceeds_the_match_limit_is_reported(self):
        log = crash(lines=["Method_being_compiled=" + "a" * 60 + "/B.c()V"])
        incident = self.incident(log, *self.save(self.rules({"when": {"not": {"compiling": {"pattern": "^(a+)+$"}}}})))
        self.assertNotIn("ours", [finding["id"] for finding in incident["findings"]])
        self.assertIn("rule-match-limit", [diagnostic["code"] for diagnostic in incident["diagnostics"]])

    def test_invalid_rule_is_refused_with_its_file_path_and_cause(self):
        deep = {"kind": "signal"}
        for _ in range(40):
            deep = {"not": deep}
        for change, message, schema_sees_it in [
            ({"advise": "x"}, "rules[1].advise: unknown key", True),
            ({"when": {"singal": "SIGSEGV"}}, "rules[1].when.singal: unknown key", True),
            ({"when": {"signal": "SEGV"}}, 'when.signal: "SEGV" is not one of', True),
            ({"when": {"vm_state": "20011"}}, "when.vm_state: must be an integer", True),
            ({"when": {"any": [{"module": 7}]}}, "when.any[0].module: must be a string", True),
            ({"when": {"module": {"from": "a"}}}, "when.module.from: unknown key", True),
            ({"when": {"release": {"before": "24"}}}, "when.release.before: must be an OpenJ9 release", True),
            ({"when": {"native_symbol": {"within": 3}}}, "when.native_symbol: tests nothing", True),
            ({"when": {}}, "rules[1].when: must be an object, and not empty", True),
            ({"id": "Our Rule"}, "rules[1].id: must be lower-case", True),
            ({"confidence": "sure"}, 'confidence: "sure" is not one of', True),
            ({"url": "javascript:x"}, "url: must be an http", True),
            ({"when": {"module": {"pattern": "lib(c"}}}, "when.module.pattern: bad pattern at offset 5", False),
            ({"advice": ["x", "${modul}"]}, "advice[1]: ${modul} is neither", False),
            ({"summary": "${module"}, "summary: a ${ is not closed", False),
            ({"advice": "`ls 'x`"}, "advice: a ' between backticks is not closed", False),
            ({"when": deep}, "nested 32 deep at most", False),
            ({"id": "fine"}, "duplicate signature id fine", False),
            ({"implies": "gc-crsh"}, "signature ours implies the unknown id gc-crsh", False),
            ({"heap_evidence": "leak"}, 'heap_evidence: "leak" is not one of', True),
        ]:
            rules = self.rules({"id": "fine"}, change)
            stderr = self.run_program("signatures", *self.save(rules), status=64).stderr
            self.assertIn(message, stderr)
            self.assertIn("rules.json: ", stderr)
            self.assertNotEqual(jsonschema.Draft202012Validator(SCHEMA).is_valid(rules), schema_sees_it, change)

    def test_invalid_file_is_refused(self):
        for content, message in [('{"rules": [],\n}', "line 2"), ([], "not a rules file"), ("", "empty"),
                                 ({"format_version": 2, "rules": []}, "reads version 1, not 2")]:
            self.assertIn(message, self.run_program("triage", self.scratch, *self.save(content), status=64).stderr)

    def test_the_built_in_rules_pass_the_check_and_the_schema(self):
        for path in (ROOT / "plugins/rules").glob("*.json"):
            rules = json.loads(path.read_text().replace('"id": "', '"id": "copy-'))
            jsonschema.validate(rules, SCHEMA)
            self.assertIn(rules["rules"][0]["id"], self.run_program("signatures", *self.save(rules)).stdout)

    def test_the_schema_and_the_manual_have_every_fact(self):
        facts = set(re.findall(r'\{"(\w+)", FACT_', (ROOT / "src/signatures/rules/facts.c").read_text()))
        self.assertEqual(facts | {"any", "all", "not"}, set(SCHEMA["$defs"]["condition"]["properties"]))
        self.assertEqual(facts - set(re.findall(r"\w+", (ROOT / "man/j9triage-plugins.7").read_text())), set())
