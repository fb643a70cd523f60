# The project's programs link "libclient.la libcore.la"; users link libtxnmon, which is made of both.
noinst_LTLIBRARIES += libclient.la
libclient_la_SOURCES = \
	txnlib/client/batch.c \
	txnlib/client/claim.c \
	txnlib/client/client.c txnlib/client/client.h \
	txnlib/client/connection.c txnlib/client/connection.h \
	txnlib/client/copy.c txnlib/client/copy.h \
	txnlib/client/exchange.c txnlib/client/exchange.h \
	txnlib/client/flight.c \
	txnlib/client/follow.c \
	txnlib/client/internal.h \
	txnlib/client/operate.c \
	txnlib/client/request.c txnlib/client/request.h \
	txnlib/client/service.c \
	txnlib/client/submit.c txnlib/client/submit.h \
	txnlib/client/txn.c txnlib/client/txn.h txnlib/client/file_call.h \
	txnlib/client/wait.c txnlib/client/wait.h \
	txnlib/handler/arithmetic.c \
	txnlib/handler/program.c \
	txnlib/handler/typed.c

lib_LTLIBRARIES += libtxnmon.la
libtxnmon_la_SOURCES =
libtxnmon_la_LIBADD = libclient.la libcore.la
libtxnmon_la_LDFLAGS = $(AM_LDFLAGS) -version-info 2:0:1 \
	-Wl,--version-script=$(srcdir)/txnlib/libtxnmon.sym
EXTRA_libtxnmon_la_DEPENDENCIES = txnlib/libtxnmon.sym
EXTRA_DIST += txnlib/libtxnmon.sym txnlib/libtxnmon.abi tools/describe-abi
