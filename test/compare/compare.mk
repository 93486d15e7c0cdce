.PHONY: compare-jdmpview
compare-jdmpview: $(PROGRAM) ## Compare the shell with the jdmpview in JAVA_HOME, on CORE
	@test -n '$(JAVA_HOME)' -a -n '$(CORE)' || { echo 'usage: make $@ JAVA_HOME=DIR CORE=FILE' >&2; exit 64; }
	@$(PYTHON) -B test/compare/compare_jdmpview.py $(PROGRAM) '$(JAVA_HOME)' '$(CORE)' $(BUILD)/compare
