BENCH_SHARED = \
	tests/bench/bench.c tests/bench/bench.h \
	tests/bench/machine.c tests/bench/machine.h \
	tests/bench/sample.c tests/bench/sample.h \
	tests/bench/site.c tests/bench/site.h \
	tests/bench/usage.c tests/bench/usage.h \
	tests/bench/work.c tests/bench/work.h
BENCH_CPPFLAGS = $(AM_CPPFLAGS) \
	-DBENCH_SOURCE='"$(abs_srcdir)/tests/bench"' -DBENCH_BUILT='"$(abs_builddir)/tests/bench"'
BENCH_LIBS = libtxnmon.la libjson.a $(JSON_LIBS) $(GLIB_LIBS)

# `make check` builds this one, so that the shared parts keep up with the library.
check_PROGRAMS += tests/bench/scale
tests_bench_scale_SOURCES = $(BENCH_SHARED) \
	tests/bench/backlog.c \
	tests/bench/priority.c \
	tests/bench/cache.c \
	tests/bench/cobol.c \
	tests/bench/contention.c \
	tests/bench/journal.c \
	tests/bench/probe.c tests/bench/probe.h \
	tests/bench/records.c \
	tests/bench/scale.c tests/bench/scale.h
tests_bench_scale_CPPFLAGS = $(BENCH_CPPFLAGS)
tests_bench_scale_LDADD = $(BENCH_LIBS)
tests_bench_scale_LDFLAGS = $(AM_LDFLAGS) -no-install

# Only `make bench` needs the peers' libraries, so it looks for them and configure does not.
EXTRA_PROGRAMS += tests/bench/bench
CLEANFILES += tests/bench/bench
tests_bench_bench_SOURCES = $(BENCH_SHARED) \
	tests/bench/beanstalkd.c \
	tests/bench/cluster.c tests/bench/cluster.h \
	tests/bench/contestant.h \
	tests/bench/load.c tests/bench/load.h \
	tests/bench/main.c \
	tests/bench/opening.c tests/bench/opening.h \
	tests/bench/postgresql.c \
	tests/bench/redis.c \
	tests/bench/score.c tests/bench/score.h \
	tests/bench/sqlite.c \
	tests/bench/standby.c tests/bench/standby.h \
	tests/bench/txnmon.c tests/bench/txnmon.h \
	tests/bench/unbuilt.c
tests_bench_bench_CPPFLAGS = $(BENCH_CPPFLAGS) $(NATS_CFLAGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags-only-I libpq))
tests_bench_bench_LDADD = $(BENCH_LIBS) $(NATS_LIBS) $(SQLITE_LIBS) -lhiredis -lpq
tests_bench_bench_LDFLAGS = $(AM_LDFLAGS) -no-install
if HAVE_NATS
tests_bench_bench_SOURCES += tests/bench/broker.c tests/bench/broker.h \
	tests/bench/line.c tests/bench/stream.c
endif
if HAVE_POSTGRESQL
tests_bench_bench_SOURCES += tests/bench/bridge.c
endif

BENCH_MODULES = tests/bench/post.so tests/bench/read.so tests/bench/transfer.so tests/bench/typed.so
$(BENCH_MODULES): %.so: %.c txnlib/include/txnmon.h
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) \
		-shared -fPIC $(LDFLAGS) -o $@ $<
CLEANFILES += $(BENCH_MODULES)
EXTRA_DIST += tests/bench/post.c tests/bench/post.py tests/bench/post_lines.py tests/bench/post.sh \
	tests/bench/read.c tests/bench/rewrite.cbl tests/bench/transfer.c tests/bench/typed.c

BENCH_PATH = '$(abs_builddir)/stage$(bindir)':"$$PATH"

# For the options of either: make bench BENCH_FLAGS=--help
.PHONY: bench bench-scale
bench: stage
	@missing=; \
	$(PKG_CONFIG) --exists hiredis || missing="$$missing libhiredis-dev"; \
	$(PKG_CONFIG) --exists libpq || missing="$$missing libpq-dev"; \
	test -z "$$missing" || { echo "bench: these packages are missing:$$missing." \
		"It also needs redis-server, postgresql, beanstalkd and nats-server" >&2; exit 1; }
	@$(MAKE) -s tests/bench/bench tests/bench/post.so >&2
	@PATH=$(BENCH_PATH):"$$(pg_config --bindir)":/usr/sbin tests/bench/bench $(BENCH_FLAGS)

bench-scale: stage
	@$(MAKE) -s tests/bench/scale $(BENCH_MODULES) >&2
	@PATH=$(BENCH_PATH) tests/bench/scale $(BENCH_FLAGS)
