.PHONY: test-secrets
test-secrets: $(PROGRAM) $(BUILD)/test/shrink/contents_test ## Plant secrets in the OpenJ9 in JAVA_HOME, and search its shrunk cores
	$(PYTHON) test/secrets/check-secrets $^ '$(JAVA_HOME)' $(ENDINGS)
