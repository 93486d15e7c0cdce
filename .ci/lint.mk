# `make lint FILES='src/a.c src/a.h'` looks at those C files only.
FILES ?= $(shell find src plugins test fixtures -name '*.[ch]' 2>/dev/null)
SCRIPTS = $(shell grep -rlIE '^\#!.*$(1)' .ci src plugins test fixtures 2>/dev/null)

.PHONY: format lint lint-layers lint-format lint-tidy lint-scripts
format: ## Format the C files
	clang-format-22 -i $(FILES)

lint: lint-layers lint-format lint-tidy lint-scripts ## Run every linter

lint-layers:
	@.ci/check-layers

lint-format:
	@clang-format-22 --dry-run -Werror $(FILES)

lint-tidy:
	@printf '%s\n' $(filter %.c,$(FILES)) | xargs -r -P "$$(nproc)" -I{} \
		clang-tidy-22 --quiet {} -- $(LANGUAGE) -Itest -Ifixtures -fno-caret-diagnostics

lint-scripts:
	shellcheck $(call SCRIPTS,sh$$)
	$(PYTHON) -m flake8 $(sort $(call SCRIPTS,python3$$) $(shell find test fixtures -name '*.py' 2>/dev/null))
