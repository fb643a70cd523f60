pkglibexec_PROGRAMS += txnmon-guard
txnmon_guard_SOURCES = monitors/guard/main.c
txnmon_guard_LDADD = libcore.la
