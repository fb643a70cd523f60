pkglibexec_PROGRAMS += txnmon-line
txnmon_line_SOURCES = \
	tools/connectors/line/aside.c tools/connectors/line/aside.h \
	tools/connectors/line/calls.c \
	tools/connectors/line/claim_request.c tools/connectors/line/claim_request.h \
	tools/connectors/line/claims.c \
	tools/connectors/line/feed.c tools/connectors/line/feed.h \
	tools/connectors/line/intake.c \
	tools/connectors/line/link.c tools/connectors/line/link.h \
	tools/connectors/line/main.c \
	tools/connectors/line/message.c tools/connectors/line/message.h \
	tools/connectors/line/part.h \
	tools/connectors/line/partition.h \
	tools/connectors/line/pipeline.c tools/connectors/line/pipeline.h \
	tools/connectors/line/posting.c tools/connectors/line/posting.h \
	tools/connectors/line/replies.c tools/connectors/line/replies.h \
	tools/connectors/line/results.c \
	tools/connectors/line/settings.c tools/connectors/line/settings.h \
	tools/connectors/line/stream.c tools/connectors/line/stream.h \
	tools/connectors/line/task.c tools/connectors/line/task.h \
	tools/connectors/line/traffic.c tools/connectors/line/traffic.h
txnmon_line_CPPFLAGS = $(AM_CPPFLAGS) $(NATS_CFLAGS)
# The static libraries lend only their reading and writing of JSON, and the hiding of passwords.
txnmon_line_LDADD = libconnector.a libbatch.a librefdata.a libjson.a libcore.la libtxnmon.la \
	$(NATS_LIBS) $(JSON_LIBS) $(GLIB_LIBS)
txnmon_line_LDFLAGS = $(CONNECTOR_LINKING)
