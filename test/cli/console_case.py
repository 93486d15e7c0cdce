"""A base class for the tests that read one console log."""
import json

from harness import CommandTest, validate


class ConsoleTest(CommandTest):
    def get_incidents(self, log, *options):
        """Reads the log from a directory, where one without a failure is no error."""
        (self.scratch / "console.log").write_bytes(log if isinstance(log, bytes) else log.encode())
        return self.query(self.scratch, *options)["incidents"]

    def get_incident(self, log, *options):
        (incident,) = self.get_incidents(log, *options)
        return incident

    def get_failure(self, log):
        return self.get_incident(log)["failure"]

    def get_kinds(self, log):
        incidents = sorted(self.get_incidents(log), key=lambda incident: incident["sources"][0]["line"])
        return [incident["failure"]["kind"] for incident in incidents]

    def assert_cause(self, log, expected_id, *expected_texts):
        (self.scratch / "console.log").write_text(log)
        (incident,) = validate(self.query(self.scratch), "report")["incidents"]
        (cause,) = [finding for finding in incident["findings"] if finding["role"] == "cause"]
        self.assertEqual(cause["id"], expected_id)
        for text in expected_texts:
            self.assertIn(text, json.dumps(cause))
        return incident
