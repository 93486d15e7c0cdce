bench: $(BUILD)/known-issues-time

$(BUILD)/known-issues-time: $(BUILD)/obj/test/bench/known_issues_time.o $(ARCHIVE)
	@$(LINK) -o $@ $^ $(LIBRARY_LIBS)
