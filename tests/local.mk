# A unit test is a Check suite: it defines unit_suite(), and tests/support/unit.c runs it.
check_LTLIBRARIES += libunit.la
libunit_la_SOURCES = tests/support/unit.c tests/support/unit.h
UNIT_LIBS = libunit.la $(CHECK_LIBS) $(GLIB_LIBS)

include tests/unit/batch/local.mk
include tests/unit/cli/local.mk
include tests/unit/client/local.mk
include tests/unit/core/local.mk
include tests/unit/dispatch/local.mk
include tests/unit/menu/local.mk
include tests/unit/policy/local.mk
include tests/unit/refdata/local.mk
include tests/unit/store/local.mk
include tests/unit/worker/local.mk
include tests/bench/local.mk
include tests/crash/local.mk
include tests/fuzz/local.mk

# System tests and benchmarks run the product as it is installed, under build/stage.
.PHONY: stage
stage: all
	$(AM_V_GEN)$(MAKE) -s install DESTDIR=$(abs_builddir)/stage >/dev/null 2>stage.log || \
		{ cat stage.log; exit 1; }
CLEANFILES += stage.log

# Automake's own check would also build the programs and the benchmark, and run check-local.
.PHONY: check-unit
check-unit: $(TESTS)
	@$(MAKE) $(AM_MAKEFLAGS) check-TESTS check_PROGRAMS= check_LTLIBRARIES=

# Tests spend much of their time waiting, so there are more workers than processors.
# For a few of them: make check-system SYSTEM_TESTS='stopping repair' PYTEST_FLAGS='-k kill -n 0'
PYTEST_FLAGS = -n 6
SYSTEM_PYTEST = TXNMON_BUILD='$(abs_builddir)' $(PYTHON) -B -m pytest \
	$(or $(SYSTEM_TESTS:%=$(srcdir)/tests/system/test_%.py),$(srcdir)/tests/system)
# The first line compiles the tests once for all the workers. The second reports any mistake in them.
.PHONY: check-system
check-system: stage
	@$(SYSTEM_PYTEST) --collect-only >/dev/null 2>&1 || true
	$(SYSTEM_PYTEST) $(PYTEST_FLAGS)

check-local: check-system
EXTRA_DIST += tests/pytest.ini tests/support tests/system

# The servers that tools/quickstart unpacked. The copy of the tree in `make distcheck` inherits it.
export TXNMON_UNPACKED ?= $(abs_top_srcdir)/build/unpacked

installcheck-local:
	PATH='$(bindir)':"$$PATH" PKG_CONFIG_PATH='$(pkgconfigdir)' $(srcdir)/tests/installed.sh
EXTRA_DIST += tests/installed.sh

clean-local:
	rm -rf pycache stage
