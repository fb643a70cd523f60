noinst_LIBRARIES += libjournal.a
libjournal_a_SOURCES = \
	txnlib/store/disk/disk.c txnlib/store/disk/disk.h \
	txnlib/store/disk/error.h \
	txnlib/store/disk/progress.h \
	txnlib/store/disk/scratch.c txnlib/store/disk/scratch.h \
	txnlib/store/disk/watermark.c txnlib/store/disk/watermark.h \
	txnlib/store/journal/audit.c txnlib/store/journal/audit.h \
	txnlib/store/journal/block.c txnlib/store/journal/block.h \
	txnlib/store/journal/change.c txnlib/store/journal/change.h \
	txnlib/store/journal/changes.c txnlib/store/journal/changes.h \
	txnlib/store/journal/floor.c txnlib/store/journal/floor.h \
	txnlib/store/journal/journal.c txnlib/store/journal/journal.h \
	txnlib/store/journal/owner.c txnlib/store/journal/owner.h \
	txnlib/store/journal/packing.c txnlib/store/journal/packing.h \
	txnlib/store/journal/position.h \
	txnlib/store/journal/record_index.c txnlib/store/journal/record_index.h \
	txnlib/store/journal/scan.c txnlib/store/journal/scan.h \
	txnlib/store/journal/seal.c txnlib/store/journal/seal.h \
	txnlib/store/journal/segment.c txnlib/store/journal/segment.h \
	txnlib/store/journal/subjects.c txnlib/store/journal/subjects.h \
	txnlib/store/journal/survey.c txnlib/store/journal/survey.h \
	txnlib/store/journal/timeline.c txnlib/store/journal/timeline.h \
	txnlib/store/journal/transfer.c txnlib/store/journal/transfer.h \
	txnlib/store/journal/usage.c txnlib/store/journal/usage.h

# The only code that sees Berkeley DB. A test may link tests/support/memory_engine.c instead.
noinst_LIBRARIES += libengine.a
libengine_a_SOURCES = \
	txnlib/store/engine/checkpoint.c txnlib/store/engine/checkpoint.h \
	txnlib/store/engine/copy.c txnlib/store/engine/copy.h \
	txnlib/store/engine/engine.c txnlib/store/engine/engine.h \
	txnlib/store/engine/environment.c txnlib/store/engine/environment.h \
	txnlib/store/engine/format.c txnlib/store/engine/format.h \
	txnlib/store/engine/pages.c txnlib/store/engine/pages.h \
	txnlib/store/engine/schema.h \
	txnlib/store/engine/status.c txnlib/store/engine/status.h \
	txnlib/store/engine/system_calls.c txnlib/store/engine/system_calls.h

noinst_LIBRARIES += libstore.a
libstore_a_SOURCES = \
	txnlib/store/tables/backlog.c txnlib/store/tables/backlog.h \
	txnlib/store/tables/batches.c txnlib/store/tables/batches.h \
	txnlib/store/tables/compaction.c txnlib/store/tables/compaction.h \
	txnlib/store/tables/key_hashes.c txnlib/store/tables/key_hashes.h \
	txnlib/store/tables/deferred.c txnlib/store/tables/deferred.h \
	txnlib/store/tables/load_apply.c txnlib/store/tables/load_apply.h \
	txnlib/store/tables/load_pages.c txnlib/store/tables/load_pages.h \
	txnlib/store/tables/load_upgrade.c txnlib/store/tables/load_upgrade.h \
	txnlib/store/tables/loads.c txnlib/store/tables/loads.h \
	txnlib/store/tables/master.c txnlib/store/tables/master.h \
	txnlib/store/tables/outcomes.c txnlib/store/tables/outcomes.h \
	txnlib/store/tables/overlay.c txnlib/store/tables/overlay.h \
	txnlib/store/tables/purged.c txnlib/store/tables/purged.h \
	txnlib/store/tables/reversals.c txnlib/store/tables/reversals.h \
	txnlib/store/tables/rows.c txnlib/store/tables/rows.h \
	txnlib/store/tables/states.c txnlib/store/tables/states.h \
	txnlib/store/tables/table.c txnlib/store/tables/table.h \
	txnlib/store/tables/tokens.c txnlib/store/tables/tokens.h \
	txnlib/store/tables/variables.c txnlib/store/tables/variables.h \
	txnlib/store/ledger/journal_start.c txnlib/store/ledger/journal_start.h \
	txnlib/store/ledger/business_days.c txnlib/store/ledger/business_days.h \
	txnlib/store/ledger/ledger.c txnlib/store/ledger/ledger.h \
	txnlib/store/ledger/purge.c txnlib/store/ledger/purge.h \
	txnlib/store/ledger/recovery.c txnlib/store/ledger/recovery.h \
	txnlib/store/ledger/reruns.c txnlib/store/ledger/reruns.h \
	txnlib/store/ledger/staging.c txnlib/store/ledger/staging.h \
	txnlib/store/ledger/store.c txnlib/store/ledger/store.h \
	txnlib/store/archive/descendants.c txnlib/store/archive/descendants.h \
	txnlib/store/archive/export.c txnlib/store/archive/export.h \
	txnlib/store/archive/import.c txnlib/store/archive/import.h \
	txnlib/store/archive/import_line.c txnlib/store/archive/import_line.h \
	txnlib/store/archive/import_work.c txnlib/store/archive/import_work.h \
	txnlib/store/archive/manifest.c txnlib/store/archive/manifest.h \
	txnlib/store/archive/past_work.c txnlib/store/archive/past_work.h \
	txnlib/store/archive/posting_order.c txnlib/store/archive/posting_order.h \
	txnlib/store/archive/verify.c txnlib/store/archive/verify.h \
	txnlib/store/archive/verify_journal.c txnlib/store/archive/verify_journal.h
