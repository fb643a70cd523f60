include_HEADERS = txnlib/include/txnmon.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = txnlib/txnmon.pc

# The rules and the codecs that every process shares. They need libc alone.
noinst_LTLIBRARIES += libcore.la
libcore_la_SOURCES = \
	txnlib/model/assign_name.c txnlib/model/assign_name.h \
	txnlib/model/bytes.c txnlib/model/bytes.h \
	txnlib/model/decimal.c txnlib/model/decimal.h \
	txnlib/model/failure.h \
	txnlib/model/key_order.h \
	txnlib/model/limits.h \
	txnlib/model/records.c txnlib/model/records.h \
	txnlib/model/state.c txnlib/model/state.h \
	txnlib/model/text.c txnlib/model/text.h \
	txnlib/model/transaction.c txnlib/model/transaction.h \
	txnlib/system/about.h \
	txnlib/system/attempt_slot.c txnlib/system/attempt_slot.h \
	txnlib/system/clock.c txnlib/system/clock.h \
	txnlib/system/installation.c txnlib/system/installation.h \
	txnlib/system/lease.c txnlib/system/lease.h \
	txnlib/system/mark.c txnlib/system/mark.h \
	txnlib/system/process.c txnlib/system/process.h \
	txnlib/system/site.c txnlib/system/site.h \
	txnlib/wire/access.c txnlib/wire/access.h \
	txnlib/wire/control.c txnlib/wire/control.h \
	txnlib/wire/frame.c txnlib/wire/frame.h \
	txnlib/wire/posting.h \
	txnlib/wire/reader.h \
	txnlib/wire/report.c txnlib/wire/report.h \
	txnlib/wire/result.c txnlib/wire/result.h \
	txnlib/wire/load_row.h \
	txnlib/wire/reversal_change.h \
	txnlib/wire/row.c txnlib/wire/row.h \
	txnlib/wire/result_buffer.c txnlib/wire/result_buffer.h \
	txnlib/wire/writer.h

# Transactions as JSON, for the programs. libtxnmon does not link it.
noinst_LIBRARIES += libjson.a
libjson_a_SOURCES = \
	txnlib/json/flow_condition.c txnlib/json/flow_condition.h \
	txnlib/json/flow_progress.c txnlib/json/flow_progress.h \
	txnlib/json/envelope.c txnlib/json/envelope.h \
	txnlib/json/member.c txnlib/json/member.h \
	txnlib/json/render.c txnlib/json/render.h \
	txnlib/json/scanner.c txnlib/json/scanner.h

include txnlib/client/local.mk
include txnlib/cobol/local.mk
include txnlib/python/local.mk
include txnlib/store/local.mk
