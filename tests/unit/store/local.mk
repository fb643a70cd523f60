check_PROGRAMS += tests/unit/store/test_model
TESTS += tests/unit/store/test_model
tests_unit_store_test_model_SOURCES = tests/unit/store/test_model.c \
	tests/unit/store/model.c tests/unit/store/model.h
tests_unit_store_test_model_LDADD = libstore.a libengine.a libjournal.a $(JOURNAL_LIBS) libjson.a libcore.la $(DB_LIBS) $(JSON_LIBS) $(UNIT_LIBS)

check_PROGRAMS += tests/unit/store/test_deferred
TESTS += tests/unit/store/test_deferred
tests_unit_store_test_deferred_SOURCES = tests/unit/store/test_deferred.c \
	tests/support/memory_engine.c tests/support/memory_engine.h
tests_unit_store_test_deferred_LDADD = $(tests_unit_store_test_memory_engine_LDADD)

check_PROGRAMS += tests/unit/store/test_following
TESTS += tests/unit/store/test_following
tests_unit_store_test_following_LDADD = $(tests_unit_store_test_model_LDADD)

check_PROGRAMS += tests/unit/store/test_journal
TESTS += tests/unit/store/test_journal
tests_unit_store_test_journal_LDADD = $(tests_unit_store_test_model_LDADD)

check_PROGRAMS += tests/unit/store/test_journal_keeping
TESTS += tests/unit/store/test_journal_keeping
tests_unit_store_test_journal_keeping_LDADD = $(tests_unit_store_test_model_LDADD)

check_PROGRAMS += tests/unit/store/test_loads
TESTS += tests/unit/store/test_loads
tests_unit_store_test_loads_LDADD = $(tests_unit_store_test_model_LDADD)

check_PROGRAMS += tests/unit/store/test_memory_engine
TESTS += tests/unit/store/test_memory_engine
tests_unit_store_test_memory_engine_SOURCES = tests/unit/store/test_memory_engine.c \
	tests/support/memory_engine.c tests/support/memory_engine.h
tests_unit_store_test_memory_engine_LDADD = libstore.a libjournal.a $(JOURNAL_LIBS) libjson.a libcore.la $(JSON_LIBS) $(UNIT_LIBS)

check_PROGRAMS += tests/unit/store/test_past_work
TESTS += tests/unit/store/test_past_work
tests_unit_store_test_past_work_LDADD = $(tests_unit_store_test_model_LDADD)

check_PROGRAMS += tests/unit/store/test_reruns
TESTS += tests/unit/store/test_reruns
tests_unit_store_test_reruns_SOURCES = tests/unit/store/test_reruns.c \
	tests/support/memory_engine.c tests/support/memory_engine.h
tests_unit_store_test_reruns_LDADD = $(tests_unit_store_test_memory_engine_LDADD)

check_PROGRAMS += tests/unit/store/test_scratch
TESTS += tests/unit/store/test_scratch
tests_unit_store_test_scratch_LDADD = $(tests_unit_store_test_model_LDADD)

check_PROGRAMS += tests/unit/store/test_snapshots
TESTS += tests/unit/store/test_snapshots
tests_unit_store_test_snapshots_LDADD = $(tests_unit_store_test_model_LDADD)
