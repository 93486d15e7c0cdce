# The long form: make SANITIZE=1 test-damage DAMAGE_RUNS=10000 DAMAGE_CORES='...'. DAMAGE_KEEP=DIR saves what failed.
DAMAGE_SEED ?= 1
DAMAGE_RUNS ?= 400
DAMAGE_CORES ?= $(wildcard fixtures/cores/*.zst) $(addprefix $(BUILD)/scenes/,deadlock heap-oom bad-receiver)

.PHONY: test-damage

test-damage: $(BUILD)/damage $(PROGRAM) $(DAMAGE_CORES) ## Run every command on cores that are damaged at random
	@$(BUILD)/damage $(PROGRAM) $(DAMAGE_SEED) $(DAMAGE_RUNS) $(DAMAGE_CORES)

$(BUILD)/scenes/%: $(MAKE_CORE)
	@mkdir -p $(@D)
	@$(MAKE_CORE) $* $@

$(BUILD)/damage: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard test/damage/*.c)) $(BUILD)/libsupport.a $(ARCHIVE)
	@$(LINK) -o $@ $^ $(LIBRARY_LIBS)
