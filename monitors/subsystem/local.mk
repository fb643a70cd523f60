# The layers up to the dispatcher, which the simulation links too.
noinst_LIBRARIES += libdispatch.a
libdispatch_a_SOURCES = \
	monitors/subsystem/base/channel.c monitors/subsystem/base/channel.h \
	monitors/subsystem/base/child.c monitors/subsystem/base/child.h \
	monitors/subsystem/base/commit.c monitors/subsystem/base/commit.h \
	monitors/subsystem/base/histogram.c monitors/subsystem/base/histogram.h \
	monitors/subsystem/base/log.c monitors/subsystem/base/log.h \
	monitors/subsystem/base/loop.c monitors/subsystem/base/loop.h \
	monitors/subsystem/base/site.c monitors/subsystem/base/site.h \
	monitors/subsystem/base/systemd.c monitors/subsystem/base/systemd.h \
	monitors/subsystem/work/follow_ons.c monitors/subsystem/work/follow_ons.h \
	monitors/subsystem/work/restored.c monitors/subsystem/work/restored.h \
	monitors/subsystem/work/token_check.c monitors/subsystem/work/token_check.h \
	monitors/subsystem/work/work.c monitors/subsystem/work/work.h \
	monitors/subsystem/masterfiles/day_changes.c monitors/subsystem/masterfiles/day_changes.h \
	monitors/subsystem/masterfiles/definitions.c monitors/subsystem/masterfiles/definitions.h \
	monitors/subsystem/masterfiles/file_versions.c monitors/subsystem/masterfiles/file_versions.h \
	monitors/subsystem/masterfiles/history_search.c monitors/subsystem/masterfiles/history_search.h \
	monitors/subsystem/masterfiles/logical_build.c monitors/subsystem/masterfiles/logical_build.h \
	monitors/subsystem/masterfiles/masterfiles.c monitors/subsystem/masterfiles/masterfiles.h \
	monitors/subsystem/masterfiles/past.c monitors/subsystem/masterfiles/past.h \
	monitors/subsystem/flows/plan.c monitors/subsystem/flows/plan.h \
	monitors/subsystem/flows/flows.c monitors/subsystem/flows/flows.h \
	monitors/subsystem/dispatch/attempt.c monitors/subsystem/dispatch/attempt.h \
	monitors/subsystem/dispatch/attempt_file.c monitors/subsystem/dispatch/attempt_file.h \
	monitors/subsystem/dispatch/callback.c monitors/subsystem/dispatch/callback.h \
	monitors/subsystem/dispatch/claim.c monitors/subsystem/dispatch/claim.h \
	monitors/subsystem/dispatch/display.c monitors/subsystem/dispatch/display.h \
	monitors/subsystem/dispatch/dispatch.c monitors/subsystem/dispatch/dispatch.h \
	monitors/subsystem/dispatch/leases.c monitors/subsystem/dispatch/leases.h \
	monitors/subsystem/dispatch/lock_requests.c monitors/subsystem/dispatch/lock_requests.h \
	monitors/subsystem/dispatch/lock_waits.c monitors/subsystem/dispatch/lock_waits.h \
	monitors/subsystem/dispatch/locks.c monitors/subsystem/dispatch/locks.h \
	monitors/subsystem/dispatch/lookahead.c monitors/subsystem/dispatch/lookahead.h \
	monitors/subsystem/dispatch/message_queue.c monitors/subsystem/dispatch/message_queue.h \
	monitors/subsystem/dispatch/monitor.c monitors/subsystem/dispatch/monitor.h \
	monitors/subsystem/dispatch/ending_flows.c monitors/subsystem/dispatch/ending_flows.h \
	monitors/subsystem/dispatch/places.c monitors/subsystem/dispatch/places.h \
	monitors/subsystem/dispatch/pool.c monitors/subsystem/dispatch/pool.h \
	monitors/subsystem/dispatch/processes.c monitors/subsystem/dispatch/processes.h \
	monitors/subsystem/dispatch/queue.c monitors/subsystem/dispatch/queue.h \
	monitors/subsystem/dispatch/remote.c monitors/subsystem/dispatch/remote.h \
	monitors/subsystem/dispatch/expiry.c monitors/subsystem/dispatch/expiry.h \
	monitors/subsystem/dispatch/rate_limits.c monitors/subsystem/dispatch/rate_limits.h \
	monitors/subsystem/dispatch/results.c monitors/subsystem/dispatch/results.h \
	monitors/subsystem/dispatch/scan.c monitors/subsystem/dispatch/scan.h \
	monitors/subsystem/dispatch/routing.c monitors/subsystem/dispatch/routing.h \
	monitors/subsystem/dispatch/timers.c monitors/subsystem/dispatch/timers.h \
	monitors/subsystem/dispatch/urgent_flows.c monitors/subsystem/dispatch/urgent_flows.h \
	monitors/subsystem/dispatch/window.c monitors/subsystem/dispatch/window.h \
	monitors/subsystem/dispatch/worker.c monitors/subsystem/dispatch/worker.h

bin_PROGRAMS += txnmond
txnmond_SOURCES = \
	monitors/subsystem/replication/alone.c monitors/subsystem/replication/alone.h \
	monitors/subsystem/replication/guard.c monitors/subsystem/replication/guard.h \
	monitors/subsystem/replication/opening.c monitors/subsystem/replication/opening.h \
	monitors/subsystem/replication/replication.c monitors/subsystem/replication/replication.h \
	monitors/subsystem/replication/differences.c monitors/subsystem/replication/differences.h \
	monitors/subsystem/replication/handler_files.c monitors/subsystem/replication/handler_files.h \
	monitors/subsystem/replication/report.c monitors/subsystem/replication/report.h \
	monitors/subsystem/lifecycle/following.c monitors/subsystem/lifecycle/following.h \
	monitors/subsystem/lifecycle/handover.c monitors/subsystem/lifecycle/handover.h \
	monitors/subsystem/lifecycle/restart.c monitors/subsystem/lifecycle/restart.h \
	monitors/subsystem/server/access.c monitors/subsystem/server/access.h \
	monitors/subsystem/server/call.c monitors/subsystem/server/call.h \
	monitors/subsystem/server/connection.c monitors/subsystem/server/connection.h \
	monitors/subsystem/server/listener.c monitors/subsystem/server/listener.h \
	monitors/subsystem/explain/lock_reason.c monitors/subsystem/explain/lock_reason.h \
	monitors/subsystem/explain/queue_counts.c monitors/subsystem/explain/queue_counts.h \
	monitors/subsystem/explain/unfinished_writers.c monitors/subsystem/explain/unfinished_writers.h \
	monitors/subsystem/explain/wait_reason.c monitors/subsystem/explain/wait_reason.h \
	monitors/subsystem/file_changes/file_changes.c monitors/subsystem/file_changes/file_changes.h \
	monitors/subsystem/jobs/action.c monitors/subsystem/jobs/action.h \
	monitors/subsystem/jobs/job.c monitors/subsystem/jobs/job.h \
	monitors/subsystem/jobs/report.c monitors/subsystem/jobs/report.h \
	monitors/subsystem/jobs/scheduler.c monitors/subsystem/jobs/scheduler.h \
	monitors/subsystem/services/output_log.c monitors/subsystem/services/output_log.h \
	monitors/subsystem/services/process_group.c monitors/subsystem/services/process_group.h \
	monitors/subsystem/services/service.c monitors/subsystem/services/service.h \
	monitors/subsystem/services/services.c monitors/subsystem/services/services.h \
	monitors/subsystem/end_of_day/business_date.c monitors/subsystem/end_of_day/business_date.h \
	monitors/subsystem/end_of_day/day_work.c monitors/subsystem/end_of_day/day_work.h \
	monitors/subsystem/end_of_day/end_of_day.c monitors/subsystem/end_of_day/end_of_day.h \
	monitors/subsystem/end_of_day/steps.c monitors/subsystem/end_of_day/steps.h \
	monitors/subsystem/retention/journal_keeper.c monitors/subsystem/retention/journal_keeper.h \
	monitors/subsystem/retention/retention.c monitors/subsystem/retention/retention.h \
	monitors/subsystem/status/alerts.c monitors/subsystem/status/alerts.h \
	monitors/subsystem/status/faults.c monitors/subsystem/status/faults.h \
	monitors/subsystem/status/metrics.c monitors/subsystem/status/metrics.h \
	monitors/subsystem/status/metrics_file.c monitors/subsystem/status/metrics_file.h \
	monitors/subsystem/status/notifier.c monitors/subsystem/status/notifier.h \
	monitors/subsystem/status/status.c monitors/subsystem/status/status.h \
	monitors/subsystem/lifecycle/subsystem.c monitors/subsystem/lifecycle/subsystem.h \
	monitors/subsystem/requests/accounts.c \
	monitors/subsystem/requests/batch.c monitors/subsystem/requests/batch.h \
	monitors/subsystem/requests/claims.c \
	monitors/subsystem/requests/compare.c \
	monitors/subsystem/requests/business_date.c monitors/subsystem/requests/business_date.h \
	monitors/subsystem/requests/control.c \
	monitors/subsystem/requests/edit.c \
	monitors/subsystem/requests/end_of_day.c \
	monitors/subsystem/requests/files.c \
	monitors/subsystem/requests/filter.c monitors/subsystem/requests/filter.h \
	monitors/subsystem/requests/history.c monitors/subsystem/requests/history.h \
	monitors/subsystem/requests/inquiry.c monitors/subsystem/requests/inquiry.h \
	monitors/subsystem/requests/jobs.c \
	monitors/subsystem/requests/listing.c \
	monitors/subsystem/requests/load.c monitors/subsystem/requests/load.h \
	monitors/subsystem/requests/load_history.c monitors/subsystem/requests/load_history.h \
	monitors/subsystem/requests/load_plan.c monitors/subsystem/requests/load_plan.h \
	monitors/subsystem/requests/lookup.c \
	monitors/subsystem/requests/maintenance.c \
	monitors/subsystem/requests/monitors.c \
	monitors/subsystem/requests/purge.c \
	monitors/subsystem/requests/reference.c \
	monitors/subsystem/requests/repair.c monitors/subsystem/requests/repair.h \
	monitors/subsystem/requests/request.c monitors/subsystem/requests/request.h \
	monitors/subsystem/requests/reversal.c monitors/subsystem/requests/reversal.h \
	monitors/subsystem/requests/reversal_work.c monitors/subsystem/requests/reversal_work.h \
	monitors/subsystem/requests/router.c monitors/subsystem/requests/router.h \
	monitors/subsystem/requests/service.c \
	monitors/subsystem/requests/snapshot.c monitors/subsystem/requests/snapshot.h \
	monitors/subsystem/requests/status.c \
	monitors/subsystem/requests/submit.c \
	monitors/subsystem/requests/takeover.c monitors/subsystem/requests/takeover.h \
	monitors/subsystem/requests/topics.h \
	monitors/subsystem/requests/trial.c \
	monitors/subsystem/requests/waiting.c \
	monitors/subsystem/main.c \
	monitors/subsystem/turn.c monitors/subsystem/turn.h
txnmond_LDADD = libdispatch.a libreplication.a libcommon.a libpolicy.a libstore.a libengine.a libjournal.a librefdata.a libjson.a \
	libclient.la libcore.la $(DB_LIBS) $(JOURNAL_LIBS) $(LIBCONFIG_LIBS) $(JSON_LIBS) $(GLIB_LIBS) $(SYSTEMD_LIBS) \
	$(LIBPQ_LIBS)
