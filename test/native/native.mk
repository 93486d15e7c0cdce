# The native tests take real cores of sample.c. With separate code, even qemu's cores keep its ELF headers.
SAMPLE_FLAGS := -D_GNU_SOURCE -O2 -fno-optimize-sibling-calls -fno-ipa-icf -fno-ipa-cp -rdynamic -Wl,--build-id,-z,separate-code
BARE_FLAGS := -fno-asynchronous-unwind-tables -fno-unwind-tables
CROSS_CPUS := aarch64 powerpc64le powerpc64 s390x
SAMPLE_FLAGS_aarch64 := -mbranch-protection=pac-ret
CROSS_TEST := $(BUILD)/test/native/unwind_test

$(BUILD)/test/native/sample $(BUILD)/test/native/bare/sample: test/native/sample.c
	@mkdir -p $(@D)
	@gcc $(SAMPLE_FLAGS) $(if $(findstring /bare/,$@),$(BARE_FLAGS),-g) -o $@ $<

$(BUILD)/cross/%/sample: test/native/sample.c
	@mkdir -p $(@D)/bare
	@$*-linux-gnu-gcc $(SAMPLE_FLAGS) $(SAMPLE_FLAGS_$*) -g -o $@ $<
	@$*-linux-gnu-gcc $(SAMPLE_FLAGS) $(SAMPLE_FLAGS_$*) $(BARE_FLAGS) -o $(@D)/bare/sample $<

$(CROSS_TEST) $(BUILD)/test/native/modules_test: | $(BUILD)/test/native/sample $(BUILD)/test/native/bare/sample

.PHONY: test-cross
test-cross: $(CROSS_TEST) $(CROSS_CPUS:%=$(BUILD)/cross/%/sample) ## Test on cores of other CPUs (needs .ci/packages/cross)
	@for cpu in $(CROSS_CPUS); do echo "$$cpu"; \
		EMULATOR=qemu-$$(echo $$cpu | sed s/powerpc/ppc/) QEMU_LD_PREFIX=/usr/$$cpu-linux-gnu \
		SAMPLES=$(abspath $(BUILD))/cross/$$cpu CK_DEFAULT_TIMEOUT=120 $< || failed=1; done; test -z "$$failed"
