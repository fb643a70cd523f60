# What the commands and the menu show, and read from users, alike.
noinst_LIBRARIES += libdisplay.a
libdisplay_a_SOURCES = \
	tools/display/argument.c tools/display/argument.h \
	tools/display/change_report.c tools/display/change_report.h \
	tools/display/business_date.c tools/display/business_date.h \
	tools/display/format.c tools/display/format.h \
	tools/display/job_report.c tools/display/job_report.h \
	tools/display/lock_report.c tools/display/lock_report.h \
	tools/display/monitor_report.c tools/display/monitor_report.h \
	tools/display/output.c tools/display/output.h \
	tools/display/progress.c tools/display/progress.h \
	tools/display/record_json.c tools/display/record_json.h \
	tools/display/role_report.c tools/display/role_report.h \
	tools/display/table.c tools/display/table.h \
	tools/display/terminal.c tools/display/terminal.h \
	tools/display/transaction_changes.c tools/display/transaction_changes.h \
	tools/display/transaction_report.c tools/display/transaction_report.h
