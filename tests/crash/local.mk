# `make check` has a short run of the crash and power-cut tests, and `make soak` a long one.
CRASH_TESTS = TXNMON_BUILD='$(abs_builddir)' $(PYTHON) -B -m pytest $(srcdir)/tests/crash
SEED = 1
KILLS = 10000
CUTS = 200
TAKEOVERS = 500

.PHONY: check-crash soak
check-crash: stage
	$(CRASH_TESTS) $(PYTEST_FLAGS)

soak: stage
	$(CRASH_TESTS) --seed=$(SEED) --kills=$(KILLS) --cuts=$(CUTS) --takeovers=$(TAKEOVERS) \
	    --exitfirst $(SOAK_FLAGS)

check-local: check-crash
EXTRA_DIST += tests/crash
