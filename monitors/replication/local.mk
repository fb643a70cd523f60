# The journal's copy in PostgreSQL, for the subsystem and for seeding a standby.
noinst_LIBRARIES += libreplication.a
libreplication_a_SOURCES = \
	monitors/replication/database.h \
	monitors/replication/exchange.c monitors/replication/exchange.h \
	monitors/replication/follower.c monitors/replication/follower.h \
	monitors/replication/holder.c monitors/replication/holder.h \
	monitors/replication/replicator.c monitors/replication/replicator.h \
	monitors/replication/role.c monitors/replication/role.h \
	monitors/replication/stream.c monitors/replication/stream.h
if HAVE_POSTGRESQL
libreplication_a_SOURCES += monitors/replication/database.c
else
libreplication_a_SOURCES += monitors/replication/database_absent.c
endif
