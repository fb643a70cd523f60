include monitors/policy/local.mk
include monitors/common/local.mk
include monitors/replication/local.mk
include monitors/subsystem/local.mk
include monitors/maintenance/local.mk
include monitors/monitor/local.mk
include monitors/worker/local.mk
include monitors/systemd/local.mk
