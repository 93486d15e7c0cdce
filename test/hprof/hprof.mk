.PHONY: test-hprof
test-hprof: $(PROGRAM) $(BUILD)/make-core ## Read `heap export` with VisualVM's library (HPROF_CORE=CORE adds a real one)
	@.ci/install-packages .ci/packages/hprof
	J9TRIAGE=$(abspath $(PROGRAM)) PYTHONPATH=test/cli $(PYTHON) -B -m unittest discover -s test/hprof
