.PHONY: test-threads
test-threads: $(PROGRAM) ## Compare `threads` with a real JVM's javacores (needs JAVA_HOME=an OpenJ9 JDK 21)
	$(PYTHON) -B test/real/compare_threads.py $(PROGRAM) $(JAVA_HOME)
