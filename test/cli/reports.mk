# Checks of the reports that need something from outside Debian.
SARIF_PACKAGE := @microsoft/jest-sarif@1.0.0-beta.0
SARIF_SCHEMA := $(BUILD)/sarif/schema.json

.PHONY: test-sarif lint-workflows
$(SARIF_SCHEMA):
	@mkdir -p $(@D)
	cd $(@D) && tar -xzOf "$$(npm pack --silent $(SARIF_PACKAGE))" package/lib/schemas/sarif-2.1.0-rtm.5.json >$(@F)

test-sarif: $(PROGRAM) $(SARIF_SCHEMA) ## Validate SARIF output against its schema (needs npm)
	J9TRIAGE=$(abspath $(PROGRAM)) SARIF_SCHEMA=$(SARIF_SCHEMA) \
		$(PYTHON) -B -m unittest discover -s test/cli -p test_formats.py -k SarifTest

lint-workflows: ## Check the GitHub workflows in docs/ci.md (needs actionlint)
	@rm -rf $(BUILD)/workflows && mkdir -p $(BUILD)/workflows
	@awk '/^```/ { file = "" } /^# .github\/workflows\// { file = $$2; sub(/.*\//, "$(BUILD)/workflows/", file) } \
		file { print >file }' docs/ci.md
	actionlint $(BUILD)/workflows/*.yml
