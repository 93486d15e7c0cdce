# `make bench BENCHES=verdict` runs test/bench/bench_verdict.py alone.
BENCHES ?= $(patsubst test/bench/bench_%.py,%,$(wildcard test/bench/bench_*.py))

.PHONY: bench
bench: $(PROGRAM) ## Time j9triage beside jdmpview (needs JAVA_HOME=an OpenJ9 JDK)
	@.ci/install-packages .ci/packages/bench
	@status=0; for name in $(BENCHES); do \
		J9TRIAGE=$(abspath $(PROGRAM)) $(PYTHON) -B test/bench/bench_$$name.py || status=1; \
	done; exit $$status
