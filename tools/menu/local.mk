# The full-screen menu.
noinst_LIBRARIES += libmenu.a
libmenu_a_SOURCES = \
	tools/menu/columns.c tools/menu/columns.h \
	tools/menu/form.c tools/menu/form.h \
	tools/menu/frame.c tools/menu/frame.h \
	tools/menu/graph.c tools/menu/graph.h \
	tools/menu/menu.c tools/menu/menu.h \
	tools/menu/panel.h \
	tools/menu/panels/files.c \
	tools/menu/panels/flows.c \
	tools/menu/panels/history.c \
	tools/menu/panels/jobs.c \
	tools/menu/panels/locks.c \
	tools/menu/panels/log.c \
	tools/menu/panels/messages.c \
	tools/menu/panels/monitor.c \
	tools/menu/panels/opening.c \
	tools/menu/panels/panels.h \
	tools/menu/panels/queue.c \
	tools/menu/panels/reference.c \
	tools/menu/panels/remote.c tools/menu/panels/remote.h \
	tools/menu/panels/repair.c tools/menu/panels/repair.h \
	tools/menu/panels/transaction.c \
	tools/menu/panels/work.c tools/menu/panels/work.h \
	tools/menu/screen.c tools/menu/screen.h \
	tools/menu/screen_text.c tools/menu/screen_text.h \
	tools/menu/sheet.c tools/menu/sheet.h \
	tools/menu/task.c tools/menu/task.h \
	tools/menu/view.c tools/menu/view.h
