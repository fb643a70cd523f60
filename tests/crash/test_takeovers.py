"""The takeover test: the promises hold while two sites, their network and their database fail."""

import random
from contextlib import ExitStack, closing
from itertools import cycle, islice

import pytest

from crash.checker import check_drained, differences, drain, none
from crash.faults import OTHERS, TAKEOVERS, Faults
from crash.two_sites import TwoSites
from crash.witness import Witness
from crash.workload import Workload
from support.postgres import Postgres
from support.waiting import wait_until

TAKEOVER_AFTER = 1


@pytest.fixture
def sites(stage, make_site, seed):
    stage.require("txnmon-bridge")  # which is built wherever libpq is
    with ExitStack() as ending:
        server = ending.enter_context(closing(Postgres()))
        server.start()
        replica = ending.enter_context(closing(Postgres(copies=server)))
        replica.start()
        server.await_replica()
        both = make_site("first"), make_site("second")
        yield ending.enter_context(closing(TwoSites(both, server, replica, TAKEOVER_AFTER, seed)))


def check_copies(sites):
    wait_until(lambda: all(each.site.status()["lag_seconds"] == 0 for each in sites.machines))
    exports = [machine.site.text("export").splitlines() for machine in sites.machines]
    none("both sites have the same", differences(*exports))
    for machine in sites.machines:
        machine.site.run("verify")
        machine.check_deaths()


def test_nothing_is_lost_doubled_or_reordered_by_takeovers(sites, seed, takeovers, request):
    plan = [*islice(cycle(TAKEOVERS), takeovers), *OTHERS[: takeovers // 2]]
    random.Random(seed).shuffle(plan)
    sites.machines[0].site.start()
    witness = Witness(sites)
    sites.machines[1].site.start("--standby")
    with Workload(sites, seed) as workload:
        faults = Faults(sites, witness, workload, seed)
        try:
            for fault in plan:
                faults.strike(fault)
        except BaseException:
            sites.abandon()
            raise
    primary = faults.end_takeovers().site
    drain(primary)
    witness.read()
    witness.check_answers()
    runs = witness.merge_runs()
    counts = witness.check_takeovers() | check_drained(primary, workload.testimony, runs)
    witness.check_handovers(primary, runs)
    check_copies(sites)
    counts = {f"{name} (two sites)": number for name, number in counts.items()}
    request.node.user_properties += [*sorted(faults.tally.items()), *counts.items()]
