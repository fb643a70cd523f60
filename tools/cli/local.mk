# The commands are a library so that unit tests can link their parts.
noinst_LIBRARIES += libcli.a
libcli_a_SOURCES = \
	tools/cli/commands.c tools/cli/commands.h \
	tools/cli/common/connector_task.c tools/cli/common/connector_task.h \
	tools/cli/common/filter.c tools/cli/common/filter.h \
	tools/cli/common/moment.c tools/cli/common/moment.h \
	tools/cli/common/interruption.c tools/cli/common/interruption.h \
	tools/cli/common/invocation.c tools/cli/common/invocation.h \
	tools/cli/common/listing.c tools/cli/common/listing.h \
	tools/cli/common/new_file.c tools/cli/common/new_file.h \
	tools/cli/common/shown.c tools/cli/common/shown.h \
	tools/cli/common/site_layout.c tools/cli/common/site_layout.h \
	tools/cli/common/site_names.c tools/cli/common/site_names.h \
	tools/cli/common/spreadsheet.c tools/cli/common/spreadsheet.h \
	tools/cli/compare/acceptance.c tools/cli/compare/acceptance.h \
	tools/cli/compare/candidate.c tools/cli/compare/candidate.h \
	tools/cli/compare/compare.c \
	tools/cli/compare/differences.c tools/cli/compare/differences.h \
	tools/cli/compare/past_files.c tools/cli/compare/past_files.h \
	tools/cli/completion.c tools/cli/completion.h \
	tools/cli/maintenance/backup.c \
	tools/cli/maintenance/business_date.c \
	tools/cli/maintenance/end_of_day.c \
	tools/cli/maintenance/purge.c \
	tools/cli/maintenance/replay.c \
	tools/cli/monitors/menu.c \
	tools/cli/monitors/reopen.c \
	tools/cli/monitors/start_stop.c \
	tools/cli/monitors/takeover.c \
	tools/cli/repair/repair.c \
	tools/cli/repair/set_aside.c \
	tools/cli/reports/batches.c \
	tools/cli/reports/dsppfm.c \
	tools/cli/reports/health.c \
	tools/cli/reports/jobs.c \
	tools/cli/reports/journal.c \
	tools/cli/reports/list.c \
	tools/cli/reports/rejected_rows.c tools/cli/reports/rejected_rows.h \
	tools/cli/reports/locks.c \
	tools/cli/reports/log.c \
	tools/cli/reports/messages.c \
	tools/cli/reports/show.c \
	tools/cli/reports/sql.c \
	tools/cli/reports/status.c \
	tools/cli/reports/unload.c \
	tools/cli/setup/check.c \
	tools/cli/setup/init.c \
	tools/cli/setup/offsets.c tools/cli/setup/offsets.h \
	tools/cli/try/host.c tools/cli/try/host.h \
	tools/cli/try/later_records.c tools/cli/try/later_records.h \
	tools/cli/try/launch.c tools/cli/try/launch.h \
	tools/cli/try/trial.c tools/cli/try/trial.h \
	tools/cli/try/trial_base.c tools/cli/try/trial_base.h \
	tools/cli/try/trial_files.c tools/cli/try/trial_files.h \
	tools/cli/try/trial_writes.c tools/cli/try/trial_writes.h \
	tools/cli/try/try.c \
	tools/cli/work/claim.c \
	tools/cli/work/conversion.c tools/cli/work/conversion.h \
	tools/cli/work/convert.c \
	tools/cli/work/correction.c tools/cli/work/correction.h \
	tools/cli/work/delete.c \
	tools/cli/work/filling.c tools/cli/work/filling.h \
	tools/cli/work/finder.c tools/cli/work/finder.h \
	tools/cli/work/load.c \
	tools/cli/work/load_entries.c tools/cli/work/load_entries.h \
	tools/cli/work/load_records.c tools/cli/work/load_records.h \
	tools/cli/work/load_wait.c tools/cli/work/load_wait.h \
	tools/cli/work/loader.c tools/cli/work/loader.h \
	tools/cli/work/loads.c \
	tools/cli/work/outcome.c tools/cli/work/outcome.h \
	tools/cli/work/reading.c tools/cli/work/reading.h \
	tools/cli/work/reversal.c tools/cli/work/reversal.h \
	tools/cli/work/reverse.c \
	tools/cli/work/submission.c tools/cli/work/submission.h \
	tools/cli/work/submit.c \
	tools/cli/work/submit_file.c \
	tools/cli/work/submit_forms.h \
	tools/cli/work/submit_line.c \
	tools/cli/work/submit_stream.c \
	tools/cli/work/wait.c
CLI_LIBS = libcli.a libmenu.a libsql.a libdisplay.a liboperations.a libjournal.a libbatch.a librefdata.a libjson.a libclient.la libcore.la \
	$(NCURSES_LIBS) $(SQLITE_LIBS) $(CSV_LIBS) $(LIBCONFIG_LIBS) $(JSON_LIBS) $(GLIB_LIBS)

bin_PROGRAMS += txnmon
txnmon_SOURCES = tools/cli/main.c
txnmon_LDADD = $(CLI_LIBS)

# For bridge-sql, which a build without libpq has too.
dist_pkgdata_DATA += tools/connectors/bridge/bridge.sql

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = tools/cli/bash/txnmon
