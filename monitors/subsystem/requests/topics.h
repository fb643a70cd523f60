/* The requests, by the file of their topic. A file that offers more has a header of its own. */
#pragma once

#include "monitors/subsystem/requests/request.h"

/* submit.c */
request_function submit_one, submit_and_wait;

/* claims.c */
request_function claims_take, claims_extend, claims_finish, claims_give_back;

/* service.c */
request_function requests_open_service, requests_take_report, requests_store_cursor;

/* control.c */
call_step control_start, control_stop, control_yield, control_reload, control_stream,
    control_may_change;

/* monitors.c */
call_step monitors_initiate, monitors_cancel, monitors_send_message, monitors_reopen;

/* maintenance.c */
call_step maintenance_backup, maintenance_verify, maintenance_read_reports, maintenance_keep_logs;
call_step maintenance_keep_journal, maintenance_note_backup;
bool maintenance_is_under_way(const struct server *server);

/* business_date.c */
call_step business_date_list, business_date_close, business_date_correct;

/* end_of_day.c */
call_step end_of_day_acquire, end_of_day_advance, end_of_day_end;

/* status.c */
call_step status_report, health_report, metrics_report;

/* jobs.c */
call_step jobs_list, jobs_hold, jobs_run;

/* listing.c */
call_step listing_show, listing_list, listing_messages;

/* files.c */
call_step files_list, files_step_back, files_list_locks;

/* lookup.c */
call_step lookup_read, lookup_get;

/* compare.c */
call_step compare_read_page, compare_check_token;

/* trial.c */
call_step trial_prepare, trial_check_follow_ons;

/* accounts.c */
call_step accounts_list_batches;

/* reference.c */
call_step reference_report, reference_check, reference_layout, reference_names;

/* waiting.c */
call_step waiting_for_range, waiting_for_idle;

/* purge.c */
call_step purge_finished, purge_compact, purge_journal;

/* edit.c */
call_step edit_transaction;
