REFDATA_TESTS = \
	tests/unit/refdata/test_copybook \
	tests/unit/refdata/test_cron \
	tests/unit/refdata/test_dds \
	tests/unit/refdata/test_files \
	tests/unit/refdata/test_layout \
	tests/unit/refdata/test_layout_values \
	tests/unit/refdata/test_reading \
	tests/unit/refdata/test_replication \
	tests/unit/refdata/test_sample \
	tests/unit/refdata/test_secrets \
	tests/unit/refdata/test_syntax
check_PROGRAMS += $(REFDATA_TESTS)
TESTS += $(REFDATA_TESTS)

REFDATA_FIXTURE = tests/unit/refdata/fixture.c tests/unit/refdata/fixture.h
REFDATA_TEST_LIBS = librefdata.a libjson.a libcore.la $(LIBCONFIG_LIBS) $(JSON_LIBS) $(UNIT_LIBS)

tests_unit_refdata_test_cron_SOURCES = tests/unit/refdata/test_cron.c
tests_unit_refdata_test_cron_LDADD = librefdata.a $(UNIT_LIBS)

REFDATA_SOURCES_FIXTURE = tests/unit/refdata/sources.c tests/unit/refdata/sources.h
tests_unit_refdata_test_copybook_SOURCES = tests/unit/refdata/test_copybook.c $(REFDATA_SOURCES_FIXTURE)
tests_unit_refdata_test_copybook_LDADD = $(REFDATA_TEST_LIBS)

tests_unit_refdata_test_dds_SOURCES = tests/unit/refdata/test_dds.c $(REFDATA_SOURCES_FIXTURE)
tests_unit_refdata_test_dds_LDADD = $(REFDATA_TEST_LIBS)

tests_unit_refdata_test_secrets_SOURCES = tests/unit/refdata/test_secrets.c
tests_unit_refdata_test_secrets_LDADD = librefdata.a $(UNIT_LIBS)

# Without libconfig, as a worker links it.
tests_unit_refdata_test_layout_SOURCES = tests/unit/refdata/test_layout.c
tests_unit_refdata_test_layout_LDADD = librefdata.a libjson.a libcore.la $(JSON_LIBS) $(UNIT_LIBS)
tests_unit_refdata_test_layout_values_SOURCES = tests/unit/refdata/test_layout_values.c
tests_unit_refdata_test_layout_values_LDADD = librefdata.a libjson.a libcore.la $(JSON_LIBS) $(UNIT_LIBS)

tests_unit_refdata_test_files_SOURCES = tests/unit/refdata/test_files.c
tests_unit_refdata_test_files_LDADD = librefdata.a libjson.a libcore.la $(JSON_LIBS) $(UNIT_LIBS)

tests_unit_refdata_test_reading_SOURCES = tests/unit/refdata/test_reading.c $(REFDATA_FIXTURE)
tests_unit_refdata_test_reading_LDADD = $(REFDATA_TEST_LIBS)

tests_unit_refdata_test_replication_SOURCES = tests/unit/refdata/test_replication.c $(REFDATA_FIXTURE)
tests_unit_refdata_test_replication_LDADD = $(REFDATA_TEST_LIBS)

tests_unit_refdata_test_syntax_SOURCES = tests/unit/refdata/test_syntax.c $(REFDATA_FIXTURE)
tests_unit_refdata_test_syntax_LDADD = $(REFDATA_TEST_LIBS)

tests_unit_refdata_test_sample_SOURCES = tests/unit/refdata/test_sample.c
tests_unit_refdata_test_sample_CPPFLAGS = $(AM_CPPFLAGS) -DREFDATA_FOLDER='"$(abs_srcdir)/refdata"'
tests_unit_refdata_test_sample_LDADD = $(REFDATA_TEST_LIBS)
