"""Logs as log stores, test runners and web pages export them."""
import csv
import html
import io
import json
from xml.sax.saxutils import escape, quoteattr

import jvm_text as text
from harness import CommandTest

SECRET = "session=CANARY"
FILLER = ["INFO all is well"] * 20000
ABORT = ("free(): double free detected in tcache 2\n"
         'JVMDUMP039I Processing dump event "abort", detail "" at 2027/01/02 13:46:40 - please wait.\n')


def write_csv(rows, **options):
    output = io.StringIO()
    csv.writer(output, **options).writerows(rows)
    return output.getvalue()


def write_json_lines(records, prefix=""):
    return "".join(f"{prefix}{json.dumps(record)}\n" for record in records)


def join(lines):
    return "".join(f"{line}\n" for line in lines)


EXPORTS = {
    "CSV": lambda lines: write_csv([("time", "message", "user"), *(("13:46", line, SECRET) for line in lines)]),
    "CSV, all quoted": lambda lines: write_csv(((line, SECRET) for line in lines), quoting=csv.QUOTE_ALL),
    "CSV, one column": lambda lines: write_csv([["_raw"], *([line] for line in lines)], quoting=csv.QUOTE_ALL),
    "CSV, one message": lambda lines: write_csv([("time", "message", "user"), ("13:46", join(lines), SECRET)]),
    "CSV, semicolons": lambda lines: write_csv([("text", "user"), *((line, SECRET) for line in lines)], delimiter=";"),
    "CSV, in prose": lambda lines: "We got this:\n" + write_csv(((n, SECRET) for n in lines), quoting=csv.QUOTE_ALL),
    "JSON lines": lambda lines: write_json_lines({"log": line + "\n", "user": SECRET} for line in lines),
    "JSON lines, prefixed": lambda lines: write_json_lines(({"a": {"unusual": line}} for line in lines), "pod-1 | "),
    "JSON lines, repeated": lambda lines: write_json_lines({"message": n, "original": f"13:46 {n}"} for n in lines),
    "JSON line after plain ones": lambda lines: join(FILLER * 8) + write_json_lines([{"message": join(lines)}]),
    "JSON array": lambda lines: json.dumps([{"user": SECRET, "textPayload": line} for line in lines]),
    "JSON array of strings": lambda lines: json.dumps(lines, indent=2),
    "JSON rows": lambda lines: json.dumps({"values": [[1, line, SECRET] for line in lines]}, indent=2),
    "JSON documents": lambda lines: join(json.dumps({"m": line, "user": SECRET}, indent=2) for line in lines),
    "JSON document, then plain": lambda lines: json.dumps({"user": SECRET}, indent=2) + "\n" + join(lines),
    "JUnit": lambda lines: f'<testsuite name="{SECRET}"><system-err>{escape(join(lines))}</system-err></testsuite>',
    "XML, CDATA": lambda lines: f'<?xml version="1.0"?>\n<a><b>{SECRET}</b><c><![CDATA[{join(lines)}]]></c></a>',
    "XML attribute": lambda lines: "<?xml version='1.0'?><a>" + join(f"<e m={quoteattr(n)}/>" for n in lines) + "</a>",
    "XML, then plain": lambda lines: '<?xml version="1.0"?>\n<settings/>\n' + join(lines),
    "HTML": lambda lines: "<!DOCTYPE html><body>" + "".join(f"<div><b></b>{html.escape(n)}</div>" for n in lines),
    "HTML, then plain": lambda lines: "<html><body>502 Bad Gateway</body></html>\n" + join(lines),
    "entities": lambda lines: html.escape(join(lines)),
}


class ExportTest(CommandTest):
    def analyze(self, content, **options):
        path = self.scratch / "export"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.query(path, "--include-sensitive", **options)

    def get_incident(self, content):
        (incident,) = self.analyze(content)["incidents"]
        del incident["sources"]
        return incident

    def test_export_gives_the_report_of_the_plain_log(self):
        for log in text.crash(), text.assertion(), ABORT:
            expected = self.get_incident(log)
            for name, export in EXPORTS.items():
                with self.subTest(name, log=log[:20]):
                    self.assertEqual(self.get_incident(export(log.splitlines())), expected)

    def test_long_export(self):
        expected = self.get_incident(text.crash())
        for name, export in EXPORTS.items():
            with self.subTest(name):
                self.assertEqual(self.get_incident(export(FILLER + text.crash().splitlines() + FILLER)), expected)

    def test_utf16_export(self):
        for name in "CSV", "JSON array", "JSON lines", "XML, CDATA":
            content = EXPORTS[name](ABORT.splitlines()).encode("utf-16")
            self.assertEqual(self.get_incident(content), self.get_incident(ABORT), name)

    def test_line_number_is_the_files_or_unknown(self):
        plain = self.analyze(text.crash())["incidents"][0]["sources"][0]["line"]
        expected = {"JSON lines": plain, "JSON line after plain ones": 8 * len(FILLER) + 1, "JSON rows": None}
        for name, line in expected.items():
            report = self.analyze(EXPORTS[name](text.crash().splitlines()))
            self.assertEqual(report["incidents"][0]["sources"][0].get("line"), line, name)

    def test_invalid_export_is_refused_by_name(self):
        lines = FILLER + ABORT.splitlines()
        for cause, content in {
            "invalid JSON at byte": EXPORTS["JSON rows"](lines).replace("1,", "1;", 1),
            "the JSON export is truncated": EXPORTS["JSON array"](lines)[:-10],
            "invalid XML at byte": EXPORTS["JUnit"](["\x1b[0m", *lines]),
            "the XML export is truncated": EXPORTS["JUnit"](lines)[:-5],
            "invalid CSV at byte": EXPORTS["CSV"](FILLER) + ABORT,
        }.items():
            self.assertIn(cause, self.analyze(content, status=2)["failed_inputs"][0]["message"])

    def test_invalid_document_without_jvm_text_is_skipped(self):
        (self.scratch / "tsconfig.json").write_text('{\n"a": 1, // comment\n}')
        (self.scratch / "template.xml").write_text('<?xml version="1.0"?><a>&undefined;</b>')
        self.assertEqual(self.query(self.scratch)["incidents"], [])

    def test_crash_after_our_own_report_is_read(self):
        expected = self.get_incident(text.crash())
        for form in "json", "sarif", "junit", "html":
            report = self.run_program("-", "--format", form, input=text.assertion().encode()).stdout
            self.assertEqual(self.get_incident(report + text.crash()), expected, form)
            self.assertIn("a report by j9triage", self.analyze(report, status=2)["failed_inputs"][0]["message"])
