check_PROGRAMS += tests/unit/dispatch/test_simulation
TESTS += tests/unit/dispatch/test_simulation
tests_unit_dispatch_test_simulation_SOURCES = \
	monitors/worker/arena.c monitors/worker/cache.c monitors/worker/page.c \
	monitors/worker/prefetch.c monitors/worker/undo_log.c monitors/worker/view.c monitors/worker/view_requests.c \
	monitors/worker/view_savepoint.c monitors/worker/view_scan.c monitors/worker/view_spill.c \
	tests/support/memory_engine.c tests/support/memory_engine.h \
	tests/unit/dispatch/claimants.c tests/unit/dispatch/claimants.h \
	tests/unit/dispatch/monitors.c tests/unit/dispatch/monitors.h \
	tests/unit/dispatch/oracle.c tests/unit/dispatch/oracle.h \
	tests/unit/dispatch/serial.c tests/unit/dispatch/serial.h \
	tests/unit/dispatch/simulation.h \
	tests/unit/dispatch/test_simulation.c \
	tests/unit/dispatch/workers.c tests/unit/dispatch/workers.h
tests_unit_dispatch_test_simulation_LDADD = libdispatch.a libpolicy.a libcommon.a libstore.a libjournal.a $(JOURNAL_LIBS) librefdata.a \
	libjson.a libclient.la libcore.la $(LIBCONFIG_LIBS) $(JSON_LIBS) $(SYSTEMD_LIBS) $(UNIT_LIBS)
