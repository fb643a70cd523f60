# Decisions alone: nothing here does I/O or reads a clock.
noinst_LIBRARIES += libpolicy.a
libpolicy_a_SOURCES = \
	monitors/policy/heap.c monitors/policy/heap.h \
	monitors/policy/claim_size.c monitors/policy/claim_size.h \
	monitors/policy/key_priority.c monitors/policy/key_priority.h \
	monitors/policy/flow_plan.c monitors/policy/flow_plan.h \
	monitors/policy/key_set.c monitors/policy/key_set.h \
	monitors/policy/lock_table.c monitors/policy/lock_table.h \
	monitors/policy/rate.c monitors/policy/rate.h \
	monitors/policy/retry.c monitors/policy/retry.h \
	monitors/policy/schedule.c monitors/policy/schedule.h \
	monitors/policy/share.c monitors/policy/share.h \
	monitors/policy/silence.c monitors/policy/silence.h \
	monitors/policy/supervision.c monitors/policy/supervision.h
