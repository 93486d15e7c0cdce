# Each test/<layer>/<name>_test.c is one Check program. test/cli/test_*.py drive the built binary.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/*/*_test.c))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard test/support/*.c fixtures/builder/*.c))

.PHONY: test test-unit test-cli
test: test-unit test-cli ## Run all tests

test-unit: $(UNIT_TESTS)
	@status=0; for program in $^; do CK_DEFAULT_TIMEOUT=120 $$program || status=1; done; exit $$status

test-cli: $(PROGRAM)
	J9TRIAGE=$(abspath $(PROGRAM)) $(PYTHON) -B -m unittest discover -s test/cli

$(BUILD)/obj/test/%.o $(BUILD)/obj/fixtures/%.o: CPPFLAGS += -Itest -Ifixtures

$(BUILD)/libsupport.a: $(TEST_SUPPORT)
	@rm -f $@ && $(AR) rcT $@ $^

$(BUILD)/test/%_test: $(BUILD)/obj/test/%_test.o $(BUILD)/libsupport.a $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LIBRARY_LIBS) $(shell pkg-config --libs check)

.PHONY: snapshots
snapshots: $(PROGRAM) $(BUILD)/make-core ## Rewrite test/snapshots from the current output
	UPDATE_SNAPSHOTS=1 J9TRIAGE=$(abspath $(PROGRAM)) $(PYTHON) -B -m unittest discover -s test/cli -p test_snapshots.py
