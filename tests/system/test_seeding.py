"""`start --standby`, and the other ways in which a replicated site gets a store."""

import os
import re
import shutil
import signal

from support.waiting import wait_until


def receive(site, quantity):
    return site.submit("RCV", "BOLT", "--wait", Quantity=quantity)


def wait_for_balance(site, balance):
    wait_until(lambda: site.balances() == {"BOLT": str(balance)}, f"a balance of {balance}")


def refusal(site, *arguments, status=1):
    return site.run(*arguments, status=status).stderr


def asides(site):
    return sorted(path.name for path in site.path.glob("store.*"))


def forget_the_start(pair, before=0):
    """As trimming leaves a stream: it begins at its last entry, or that many before."""
    pair.database.sql(
        "UPDATE txnmon_replication.streams SET (first_block, first) = (SELECT block, ending"
        f" FROM txnmon_replication.entries ORDER BY block DESC OFFSET {before} LIMIT 1)"
    )


def test_a_new_site_follows_from_the_start_and_later_just_starts(make_pair):
    pair = make_pair()
    primary, standby = pair.sites
    assert 'no site named "plant1"' in refusal(standby, "start", "--standby")
    assert not (standby.path / "store").exists()
    standby.status()  # which makes a store, and a stream
    assert "Start the primary first" in refusal(standby, "start", "--standby")
    primary.start()
    receive(primary, 5)
    assert "is the primary" in refusal(primary, "start", "--standby")

    assert "another site's journal" in refusal(standby, "start")
    started = standby.run("start", "--standby")
    receive(primary, 2)
    wait_for_balance(standby, 7)
    assert (started.stderr, asides(standby)) == ("", [])
    assert f'standby of "plant1", whose primary is {os.uname().nodename}:' in started.stdout
    assert "already started" in standby.text("start", "--standby")

    standby.run("stop")
    assert "--standby --from" in refusal(standby, "restore", "--journal", "journal")
    pair.proxies[standby].cut()
    assert "follows by itself" in refusal(standby, "start", "--standby", status=4)
    pair.proxies[standby].resume()
    receive(primary, 1)
    wait_for_balance(standby, 8)
    assert asides(standby) == []


def test_a_backup_seeds_a_standby_only_if_the_database_goes_on_from_it(make_pair, make_site):
    pair = make_pair()
    primary, standby = pair.sites
    old, new, foreign = (primary.home / name for name in ("old", "new", "foreign"))
    primary.start()
    primary.run("backup", old)
    receive(primary, 5)
    forget_the_start(pair)
    primary.run("backup", new)
    last_id = receive(primary, 2)
    assert "from its start" in refusal(standby, "start", "--standby")

    other = make_site("other")
    other.sample()
    other.submit("RCV", "NUT", Quantity=1)
    other.run("backup", foreign)
    other.write("refdata.cfg", standby.read("refdata.cfg"))
    assert "store, which is of another site" in refusal(other, "start", "--standby")
    assert (asides(other), other.read("role")) == ([], "")

    seed = ("start", "--standby", "--from")
    assert "too old" in refusal(standby, *seed, old)
    assert "of another site" in refusal(standby, *seed, foreign)
    assert "is the primary" in refusal(primary, *seed, new)
    assert not (standby.path / "role").exists()

    (standby.path / "refdata.cfg").unlink()
    assert 'before its site had "replication"' in refusal(standby, *seed, foreign, status=2)
    standby.run(*seed, new)
    wait_for_balance(standby, 7)
    assert "is kept in" in standby.run(*seed, new).stderr
    primary.run("stop")
    standby.run("takeover")
    assert receive(standby, 1) == last_id + 1
    standby.run("verify")


def test_an_old_primary_follows_from_its_own_store_without_what_only_its_journal_has(make_pair):
    pair = make_pair()
    old, new = pair.sites
    pair.replicate(old, takeover_after=2)
    pair.start()
    receive(old, 5)
    wait_for_balance(new, 5)
    forget_the_start(pair, before=1)
    pid = old.status()["pid"]
    pair.proxies[old].freeze()
    old.run("submit", "RCV", "--key", "BOLT", "Quantity=1000", status=None)
    os.kill(pid, signal.SIGKILL)
    pair.proxies[old].cut()
    pair.proxies[old].resume()
    new.run("takeover")
    receive(new, 2)

    for _ in range(2):  # as it learns that, and when it knows it
        assert "is deposed" in refusal(old, "start")
        old.run("stop")

    # A seeding that cannot finish leaves nothing that starts, and the next one goes on.
    (old.path / "journal").chmod(0o500)
    assert "run the command again" in refusal(old, "start", "--standby", status=5)
    (old.path / "journal").chmod(0o700)
    assert "was interrupted" in refusal(old, "start")
    said = old.run("start", "--standby").stderr
    (aside,) = asides(old)
    assert f"kept in {old.path / aside}" in said
    kept = old.path / "journal" / aside.removeprefix("store.")
    assert list(kept.glob("*.open")) and kept.stat().st_mode & 0o077 == 0
    wait_for_balance(old, 7)
    assert len(old.json_lines("journal", "--file", "STOCK", "--key", "BOLT")) == 2
    old.run("verify")



def test_a_primary_gets_back_from_its_database_what_it_has_lost(make_pair):
    pair = make_pair()
    primary, trial = pair.sites
    backup = primary.home / "backup"
    pair.proxies[primary].cut()
    assert "begins work by itself" in refusal(primary, "start", status=4)
    pair.proxies[primary].resume()
    primary.wait_for_status("MPASY2MON", "started")
    receive(primary, 5)
    forget_the_start(pair)
    primary.run("backup", backup)
    receive(primary, 2)

    held = "SELECT epoch, holder FROM txnmon_replication.streams"
    before = pair.database.sql(held)
    assert 'For a trial, remove "replication"' in trial.run("restore", backup).stderr
    assert 'remove "replication"' in refusal(trial, "start")
    trial.write("refdata.cfg", re.sub(r"(?m)^replication =.*", "", trial.read("refdata.cfg")))
    trial.start()
    assert (trial.balances(), trial.status()["role"]) == ({"BOLT": "5"}, None)
    assert pair.database.sql(held) == before

    primary.run("stop")
    shutil.rmtree(primary.path / "store")
    assert "start --standby" in refusal(primary, "start", status=5)
    assert "may have later work" in primary.run("restore", backup).stderr
    assert "that this store lacks" in refusal(primary, "start")
    primary.run("start", "--standby", "--from", backup)
    primary.run("takeover")
    assert receive(primary, 1) == 3

    primary.run("stop")
    shutil.rmtree(primary.path / "journal")
    primary.run("start", "--standby")
    primary.run("takeover")
    assert (receive(primary, 1), primary.balances()) == (4, {"BOLT": "9"})


def test_a_standby_keeps_its_store_when_the_database_is_slow_to_answer(pair):
    primary, standby = pair.sites
    receive(primary, 5)
    wait_for_balance(standby, 5)
    standby.run("stop")
    receive(primary, 2)
    primary.run("stop")
    # Reading goes on, but whatever writes waits for a replica that is not there.
    pair.database.sql("ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
    try:
        pair.database.wait_for(
            1, "pg_settings WHERE name = 'synchronous_standby_names' AND setting = '*'"
        )
        seeding = standby.run("start", "--standby", status=None)
    finally:
        pair.database.sql("ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()")
    assert asides(standby) == [] and "does not answer. Nothing has changed" in seeding.stderr
    pair.seed(standby)
    wait_for_balance(standby, 7)
