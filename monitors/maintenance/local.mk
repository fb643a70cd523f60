pkglibexec_PROGRAMS += txnmon-maintenance
txnmon_maintenance_SOURCES = \
	monitors/maintenance/backups.c monitors/maintenance/backups.h \
	monitors/maintenance/main.c \
	monitors/maintenance/rebuild.c monitors/maintenance/rebuild.h \
	monitors/maintenance/roll_forward.c monitors/maintenance/roll_forward.h \
	monitors/maintenance/seed.c monitors/maintenance/seed.h \
	monitors/maintenance/snapshot.c monitors/maintenance/snapshot.h \
	monitors/maintenance/task.c monitors/maintenance/task.h \
	monitors/maintenance/typed_files.c monitors/maintenance/typed_files.h
txnmon_maintenance_LDADD = libreplication.a libcommon.a libstore.a libengine.a libjournal.a librefdata.a libjson.a libclient.la libcore.la \
	$(DB_LIBS) $(JOURNAL_LIBS) $(LIBCONFIG_LIBS) $(JSON_LIBS) $(GLIB_LIBS) $(LIBPQ_LIBS)
