noinst_LIBRARIES += libworker.a
libworker_a_SOURCES = \
	monitors/worker/answer.c monitors/worker/answer.h \
	monitors/worker/answer_line.c monitors/worker/answer_line.h \
	monitors/worker/arena.c monitors/worker/arena.h \
	monitors/worker/attempt.c monitors/worker/attempt.h \
	monitors/worker/cache.c monitors/worker/cache.h \
	monitors/worker/channel.c monitors/worker/channel.h \
	monitors/worker/child.c monitors/worker/child.h \
	monitors/worker/claim.h \
	monitors/worker/command.c \
	monitors/worker/command_socket.c monitors/worker/command_socket.h \
	monitors/worker/coprocess.c monitors/worker/coprocess.h \
	monitors/worker/duplicates.c monitors/worker/duplicates.h \
	monitors/worker/hand_over.c monitors/worker/hand_over.h \
	monitors/worker/handler.h \
	monitors/worker/item_calls.c monitors/worker/item_calls.h \
	monitors/worker/item_check.c monitors/worker/item_check.h \
	monitors/worker/item_files.c monitors/worker/item_files.h \
	monitors/worker/item_form.c monitors/worker/item_form.h \
	monitors/worker/item_key.c monitors/worker/item_key.h \
	monitors/worker/leftovers.c monitors/worker/leftovers.h \
	monitors/worker/message.c monitors/worker/message.h \
	monitors/worker/module.c \
	monitors/worker/outputs.c monitors/worker/outputs.h \
	monitors/worker/page.c monitors/worker/page.h \
	monitors/worker/parameters.c monitors/worker/parameters.h \
	monitors/worker/prefetch.c monitors/worker/prefetch.h \
	monitors/worker/record.c monitors/worker/record.h \
	monitors/worker/request.c monitors/worker/request.h \
	monitors/worker/typed.c monitors/worker/typed.h \
	monitors/worker/undo_log.c monitors/worker/undo_log.h \
	monitors/worker/view.c monitors/worker/view.h \
	monitors/worker/view_private.h \
	monitors/worker/view_requests.c \
	monitors/worker/view_savepoint.c \
	monitors/worker/view_scan.c \
	monitors/worker/view_spill.c \
	monitors/worker/worker.c monitors/worker/worker.h
worker_libs = libworker.a libjournal.a librefdata.a libjson.a libcore.la $(JSON_LIBS) $(GLIB_LIBS)

pkglibexec_PROGRAMS += txnmon-worker
txnmon_worker_SOURCES = monitors/worker/main.c
txnmon_worker_LDADD = $(worker_libs)

# It is built as a program, because Libtool will not put these archives into a module.
if HAVE_PYTHON_HEADERS
extensiondir = $(pkglibdir)/extension
extension_PROGRAMS = _worker.abi3.so
_worker_abi3_so_SOURCES = \
	monitors/worker/python/backend.c monitors/worker/python/backend.h \
	monitors/worker/python/extension.c \
	monitors/worker/python/objects.c monitors/worker/python/objects.h
_worker_abi3_so_LDFLAGS = $(AM_LDFLAGS) -Wc,-shared
_worker_abi3_so_LDADD = $(worker_libs)
endif
