"""What a replicated site keeps in its database, and what it does when that is not as it left it."""

from datetime import UTC, datetime

from test_large_attempts import MODULE
from test_seeding import receive, refusal, wait_for_balance

from support.moved_clock import MovedClock, SteadyClock
from support.rig import Rig
from support.waiting import wait_until

ENTRIES, STREAMS = "txnmon_replication.entries", "txnmon_replication.streams"
DROP = "DROP SCHEMA txnmon_replication CASCADE;"
DAY = 86400


def dump(database):
    """A script that puts the database back as it is now."""
    script = database.server.run("pg_dump", "--schema=txnmon_replication", database.address())
    return f"BEGIN; {DROP.replace('SCHEMA', 'SCHEMA IF EXISTS')}\n{script.stdout}\nCOMMIT;"


def alter(pair, script):
    """No statement of a site's runs meanwhile, since the two could deadlock."""
    for proxy in pair.proxies.values():
        proxy.cut()
    pair.database.sql(script)
    for proxy in pair.proxies.values():
        proxy.resume()


def wait_for_fault(site, text):
    wait_until(lambda: text in site.text("health", status=None), f"the fault {text}")


def test_a_database_that_has_lost_entries_is_refused_until_it_has_them_again(pair):
    primary, standby = pair.sites
    database = pair.database
    port = pair.proxies[primary].port
    loss = f'database {database.name} on 127.0.0.1:{port} has lost entries of "plant1"'
    receive(primary, 1)
    standby.run("stop")
    older, (block,) = dump(database), database.sql(f"SELECT max(block) FROM {ENTRIES}")
    receive(primary, 2)
    whole = dump(database)

    database.sql(f"DELETE FROM {ENTRIES} WHERE block > {block}")
    wait_for_fault(primary, loss)
    assert loss in refusal(primary, "submit", "RCV", "Quantity=8")
    standby.start()
    standby.run("takeover", status=1)
    alter(pair, whole)
    wait_until(lambda: primary.run("health", status=None).returncode != 2)
    receive(primary, 4)
    wait_for_balance(standby, 7)

    primary.run("stop")
    whole = dump(database)
    for script in older, DROP:
        alter(pair, script)
        assert loss in refusal(primary, "start")
        wait_for_fault(standby, "has lost")
    alter(pair, whole)
    wait_until(lambda: "has lost" not in standby.text("health", status=None))
    standby.run("takeover")
    receive(standby, 8)

    alter(pair, whole)  # which names the first site as the holder
    wait_for_fault(standby, "has lost entries")
    assert standby.status()["role"] == "primary"


def test_sites_make_the_tables_together_and_each_name_is_one_sites(make_pair, make_site):
    pair = make_pair()
    first, second = pair.sites
    latin = "TEMPLATE template0 LOCALE 'C' ENCODING 'LATIN1'"
    database = pair.database.server.create_database(latin)
    third = make_site("третий")
    third.sample()
    user = f"clerk_{database.name}"
    database.sql(f"CREATE USER {user}")
    address = f"host={first.home},127.0.0.1 port={database.server.port}"  # the first has no server
    address += f" dbname={database.name} user={user}"

    def replicate(site, name):
        site.configure(
            site.read("refdata.cfg").split("replication =")[0],
            replication={"database": address, "name": name},
        )

    for site, name in (first, "one"), (second, "two"), (third, "three"):
        replicate(site, name)
    assert "must own the database, or the schema" in refusal(first, "start")
    first.run("stop")
    database.sql(f"GRANT CREATE ON DATABASE {database.name} TO {user}")
    starts = [site.spawn("start") for site in (first, second, third)]
    assert [start.wait() for start in starts] == [0, 0, 0]
    for quantity, site in enumerate((first, second, third), 1):
        receive(site, quantity)
        assert site.balances() == {"BOLT": str(quantity)} and "unreachable" not in site.log()

    stranger = make_site("stranger")
    stranger.sample()
    replicate(stranger, "three")
    assert f"another site's journal as \"three\", that of " in (cause := refusal(stranger, "start"))
    assert str(third.path) in cause and database.name in cause


def test_a_copy_of_the_primarys_folder_never_passes_for_it(make_pair):
    pair = make_pair()
    primary, copy = pair.sites
    primary.start()
    receive(primary, 1)
    primary.run("stop")
    copy.execute("cp", "-a", *(primary.path / name for name in ("store", "journal", "role")), ".")
    assert str(primary.path) in refusal(copy, "start")
    refusal(copy, "submit", "RCV", "Quantity=4")
    primary.start()
    receive(primary, 2)
    assert primary.balances() == {"BOLT": "3"}


def test_a_site_with_a_short_journal_gives_a_new_database_all_of_it(make_pair):
    pair = make_pair()
    primary, standby = pair.sites
    primary.write("refdata.cfg", primary.read("refdata.cfg").split("replication =")[0])
    primary.start()
    receive(primary, 1)
    primary.run("stop")
    pair.replicate(primary)
    pair.start()
    wait_for_balance(standby, 1)


def test_a_commit_of_100_mb_arrives_whole_and_a_long_journal_is_not_sent_again(make_pair):
    def prepare(site):
        site.build_module("steps.so", MODULE)
        program = {"program": "P", "transactions": ["BIG"], "queue": "Q", "module": "steps.so"}
        site.configure(N36=[{"monitor": "M", "queue": "Q"}], N37=[program], master_files=["F"])

    def step(site, text):
        site.submit("BIG", None, "--wait", STEP=text)

    pair = make_pair(prepare)
    primary, standby = pair.sites
    pair.start()
    step(primary, "write 1 100 1000000 a")
    assert pair.database.count(f"{ENTRIES} WHERE NOT is_whole") > 20
    primary.run("stop")
    standby.run("takeover")
    step(standby, "check 1 100 1000000 a")

    standby.run("stop")
    (standby.path / "role").unlink()  # as if it had never been replicated
    pair.replicate(standby, name="plant2")
    standby.start()
    assert pair.database.count(f"{ENTRIES} JOIN {STREAMS} ON id = stream WHERE name = 'plant2'") < 20
    pair.replicate(primary, name="plant2")
    assert "--from BACKUP" in refusal(primary, "start", "--standby")


def test_entries_stay_two_days_and_seven_for_a_standby_that_lacks_them(make_pair):
    pair = make_pair(Rig, takeover_after=3600)
    primary, standby = pair.sites
    database, now = pair.database, datetime.now(UTC).isoformat()
    clock, steady = MovedClock(primary, now), SteadyClock(primary)

    def first_and_last():
        (row,) = database.sql(f"SELECT min(block), max(block) FROM {ENTRIES} WHERE stream = 1")
        return tuple(map(int, row.split("|")))

    def pass_days(days):
        """A stream that was set aside goes only when nothing else is to, so it shows that."""
        clock.set(now, days * DAY)
        primary.submit("JOB", N=1)
        database.sql(
            f"INSERT INTO {STREAMS} (name, format, holder, place, holder_name, first_block, first,"
            " set_aside_at) VALUES ('old', 0, '', '', '', 0, '', 0);"
            f"INSERT INTO {ENTRIES} SELECT id, 1, 0, 0, 0, true, '', ''"
            f" FROM {STREAMS} WHERE name = 'old'"
        )
        wait_until(lambda: steady.advance(10) or database.count(STREAMS) == 1, "the trimming")
        assert database.count(f"{ENTRIES} WHERE stream <> 1") == 0
        return first_and_last()[0]

    pair.start()
    primary.submit("JOB", N=1)
    first, had = first_and_last()
    database.wait_for(1, f"txnmon_replication.standbys WHERE block >= {had}")
    standby.run("stop")
    (had,) = map(int, database.sql("SELECT block FROM txnmon_replication.standbys"))
    assert pass_days(1.9) == first
    assert first < pass_days(6) <= had + 1
    assert pass_days(10) > had + 1
    cause = refusal(standby, "start")
    assert "too far behind" in cause and "start --standby --from BACKUP" in cause
