# Each test/fuzz/NAME_fuzz.c is a libFuzzer target. Its seeds, and every input that once broke it, are in
# test/fuzz/inputs/NAME. `make test` replays those without libFuzzer; `make fuzz` searches for more.
FUZZERS ?= $(patsubst test/fuzz/%_fuzz.c,%,$(wildcard test/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 600
FUZZ_BUILD := build/fuzz

.PHONY: test-replay fuzz fuzz-build $(FUZZERS:%=fuzz-%)
test: test-replay

test-replay: $(FUZZERS:%=$(BUILD)/test/fuzz/%_replay)
	@for name in $(FUZZERS); do $(BUILD)/test/fuzz/$${name}_replay test/fuzz/inputs/$$name/* || exit 1; done

$(BUILD)/obj/test/fuzz/%_fuzz.o: CPPFLAGS += -Wno-missing-prototypes

$(BUILD)/test/fuzz/%_replay: $(BUILD)/obj/test/fuzz/%_fuzz.o $(BUILD)/obj/test/fuzz/replay.o $(BUILD)/libsupport.a $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/%_fuzzer: $(BUILD)/obj/test/fuzz/%_fuzz.o $(BUILD)/libsupport.a $(ARCHIVE)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBRARY_LIBS)

fuzz: $(FUZZERS:%=fuzz-%) ## Run each fuzzer for FUZZ_SECONDS (FUZZERS='a b' picks some)

fuzz-build:
	@.ci/install-packages .ci/packages/fuzz
	@$(MAKE) CC=clang-22 BUILD=$(FUZZ_BUILD) CFLAGS='-O1 -g' WARNINGS=-w \
		INSTRUMENT='-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all' \
		$(FUZZERS:%=$(FUZZ_BUILD)/%_fuzzer)

$(FUZZERS:%=fuzz-%): fuzz-%: fuzz-build
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/$*_fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 -close_fd_mask=3 -print_final_stats=1 \
		-verbosity=0 -artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$* test/fuzz/inputs/$*
