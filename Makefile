# `make help` lists the targets. SANITIZE=1 builds with ASan and UBSan, into build/sanitize.
# WERROR=1 makes warnings errors, as CI does.
VERSION := 0.2.0
LIBRARIES := libelf libdw libzstd jansson libarchive libpcre2-8 libxxhash capstone libedit yajl zlib nettle expat libxml-2.0
# Those that src/util/lazy_library.h loads on first use, by their names for -l.
LAZY_LIBRARIES := archive capstone edit xml2
PYTHON ?= /usr/bin/python3

ifdef SANITIZE
BUILD ?= build/sanitize
CFLAGS ?= -O1 -g
INSTRUMENT ?= -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
BUILD ?= build
CFLAGS ?= -O2 -g

# Expanded on first use, so that `make deps all` sees what `deps` installed.
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := \
	$$(patsubst -I%,-isystem %,$$(filter -I%,$$(shell pkg-config --cflags $(LIBRARIES)))) \
	$$(foreach name,$(LAZY_LIBRARIES),-DSONAME_$$(name)='"$$(call find_soname,$$(name))"'))$(LIBRARY_CFLAGS)
find_soname = $(shell objdump -p "$$($(CC) -print-file-name=lib$(1).so)" | awk '$$1 == "SONAME" { print $$2 }')
LIBRARY_LIBS = $(shell pkg-config --libs $(LIBRARIES)) -lcsv -liberty -lm
LANGUAGE = -std=gnu23 -D_GNU_SOURCE -DJ9TRIAGE_VERSION='"$(VERSION)"' -Isrc -Iplugins/include $(LIBRARY_CFLAGS)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(if $(WERROR),-Werror)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(INSTRUMENT) $(CPPFLAGS) $(CFLAGS) -pthread -MMD -MP
LINK = $(CC) $(INSTRUMENT) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed

SOURCES := $(wildcard src/*/*.c src/*/*/*.c plugins/*.c)
ASSETS := $(sort $(wildcard structs/*.json structs/*/*.json plugins/rules/*.json plugins/known-issues/*.jsonl \
	src/render/assets/*))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/obj/assets.o $(BUILD)/obj/built_in_plugins.o
MAIN := $(BUILD)/obj/src/cli/main.o
PROGRAM := $(BUILD)/j9triage
# Everything but main(), for the tests and fuzzers.
ARCHIVE := $(BUILD)/libj9triage.a

.PHONY: all check-compiler clean deps help
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAM) ## Build build/j9triage

$(PROGRAM): $(OBJECTS)
	@echo "  LINK $@"
	@$(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@ && $(AR) rcT $@ $^

check-compiler: | $(filter deps,$(MAKECMDGOALS))
	@.ci/check-compiler $(CC)

$(BUILD)/obj/%.o: %.c Makefile | check-compiler
	@mkdir -p $(@D)
	@echo "  CC   $<"
	@$(COMPILE) -c -o $@ $<

# Built in, each plugin needs a name of its own for the symbol that a shared object exports.
$(BUILD)/obj/plugins/%.o: CPPFLAGS += -DJ9T_PLUGIN_SYMBOL=$(basename $(@F))_plugin

$(BUILD)/obj/assets.o: src/util/embed-assets $(ASSETS) $(sort $(dir $(ASSETS))) | check-compiler
	@mkdir -p $(@D)
	@src/util/embed-assets $(ASSETS) >$(BUILD)/assets.c
	@$(COMPILE) --embed-dir=. -c -o $@ $(BUILD)/assets.c

$(BUILD)/obj/built_in_plugins.o: src/signatures/list-plugins plugins/ | check-compiler
	@mkdir -p $(@D)
	@$< $(sort $(basename $(notdir $(wildcard plugins/*.c)))) >$(BUILD)/built_in_plugins.c
	@$(COMPILE) -c -o $@ $(BUILD)/built_in_plugins.c

deps: ## Install the Debian packages that building needs; beside `test`, those of the tests too
	@.ci/install-packages .ci/packages/build $(if $(filter test%,$(MAKECMDGOALS)),.ci/packages/test)

clean: ## Remove everything that was built
	rm -rf build

help: ## Show this list
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | expand -t 14

include $(wildcard .ci/*.mk fixtures/*.mk test/*.mk test/*/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
