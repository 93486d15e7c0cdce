PREFIX ?= /usr/local
DESTDIR ?=
MAINTAINER ?= j9triage maintainers <maintainers@j9triage.invalid>

GENERATED := $(BUILD)/generated
# SOURCE:DESTINATION, under PREFIX.
INSTALLED = $(PROGRAM):bin/j9triage \
	$(foreach file,$(wildcard plugins/include/j9triage/*.h),$(file):include/j9triage/$(notdir $(file))) \
	$(foreach file,$(wildcard man/*.[17]),$(file):share/man/man$(subst .,,$(suffix $(file)))/$(notdir $(file))) \
	$(foreach file,$(wildcard docs/schemas/*.json),$(file):share/j9triage/schemas/$(notdir $(file))) \
	$(foreach file,README.md CHANGELOG.md $(wildcard docs/*.md),$(file):share/doc/j9triage/$(file)) \
	$(GENERATED)/j9triage.pc:share/pkgconfig/j9triage.pc \
	$(GENERATED)/completions.bash:share/bash-completion/completions/j9triage \
	$(GENERATED)/completions.zsh:share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_j9triage
OWN_DIRECTORIES := include/j9triage share/j9triage/schemas share/j9triage share/doc/j9triage/docs share/doc/j9triage

.PHONY: install uninstall dist deb test-install $(GENERATED)/j9triage.pc

$(GENERATED)/completions.%: $(PROGRAM)
	@mkdir -p $(@D)
	@$(PROGRAM) completions $* >$@

$(GENERATED)/j9triage.pc:
	@mkdir -p $(@D)
	@printf '%s\n' 'prefix=$(PREFIX)' 'includedir=$${prefix}/include' '' 'Name: j9triage' \
		'Description: The plugin interface of j9triage' 'Version: $(VERSION)' 'Cflags: -I$${includedir}' >$@

install: $(PROGRAM) $(addprefix $(GENERATED)/,j9triage.pc completions.bash completions.zsh) ## Install under DESTDIR and PREFIX
	@for pair in $(INSTALLED); do \
		case $$pair in *:bin/*) mode=755 ;; *) mode=644 ;; esac; \
		install -D -m $$mode "$${pair%%:*}" "$(DESTDIR)$(PREFIX)/$${pair#*:}" || exit 1; \
	done

uninstall: ## Remove what `make install` installed
	@for pair in $(INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done
	@for directory in $(OWN_DIRECTORIES); do \
		[ ! -d "$(DESTDIR)$(PREFIX)/$$directory" ] || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(PREFIX)/$$directory"; \
	done

dist: ## Archive the committed source as build/j9triage-VERSION.tar.gz
	@mkdir -p $(BUILD)
	git archive --prefix=j9triage-$(VERSION)/ -o $(BUILD)/j9triage-$(VERSION).tar.gz HEAD

deb: $(PROGRAM) ## Build a Debian package in build/
	@.ci/install-packages .ci/packages/package
	@rm -rf $(BUILD)/deb $(BUILD)/j9triage_*.deb
	@$(MAKE) install DESTDIR=$(abspath $(BUILD))/deb/root PREFIX=/usr
	@echo 'int main() {}' | $(CC) -x c -o $(BUILD)/deb/lazy-libraries - -Wl,--no-as-needed $(LAZY_LIBRARIES:%=-l%)
	@.ci/pack-deb $(BUILD)/deb $(VERSION) '$(MAINTAINER)' $(BUILD)

test-install: $(PROGRAM) ## Try the installed files, the package and the source archive
	test/install/try-installation
