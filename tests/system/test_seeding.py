"""`start --standby`, and the other ways in which a replicated site gets a store."""

import json
import os
import re
import signal

from support.pair import wait_for_role
from support.waiting import wait_until


def receive(site, quantity):
    return site.submit("RCV", "BOLT", "--wait", Quantity=quantity)


def wait_for_balance(site, balance):
    wait_until(lambda: site.balances() == {"BOLT": str(balance)}, f"a balance of {balance}")


def refusal(site, *arguments, status=1):
    return site.run(*arguments, status=status).stderr


def asides(site):
    return sorted(path.name for path in site.path.glob("store.*"))


def forget_the_start(pair):
    """As trimming leaves a stream: it begins at its last entry."""
    pair.database.sql(
        "UPDATE txnmon_replication.streams SET (first_block, first) = (SELECT block, ending"
        " FROM txnmon_replication.entries WHERE is_whole ORDER BY block DESC LIMIT 1)"
    )


def test_a_new_site_follows_from_the_start_and_later_just_starts(make_pair):
    pair = make_pair()
    primary, standby = pair.sites
    assert 'no site named "plant1"' in refusal(standby, "start", "--standby")
    assert not (standby.path / "store").exists()
    primary.start()
    receive(primary, 5)
    assert "is the primary" in refusal(primary, "start", "--standby")

    assert "another site's journal" in refusal(standby, "start")
    started = standby.run("start", "--standby")
    receive(primary, 2)
    wait_for_balance(standby, 7)
    assert (started.stderr, asides(standby)) == ("", [])
