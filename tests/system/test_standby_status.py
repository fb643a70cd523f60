"""What a primary and a standby tell of themselves and of each other, and their setting."""

import json

from support.pair import wait_for_role
from support.site import json_lines
from support.terminal import Terminal
from support.waiting import wait_until


def faults(site):
    return {each["fault"]: each for each in site.json("health", status=None)["faults"]}


def wait_for_faults(site, *names):
    """Returns the faults, once they are just those."""
    found = wait_until(lambda: list(now := faults(site)) == list(names) and [now], f"{names}")
    return found[0]


def differences(site):
    report = site.status()["replication"]
    return sorted(report["differences"] + sum((s["differences"] for s in report["standbys"]), []))


def append(site, name, text):
    site.write(name, site.read(name) + text, (site.path / name).stat().st_mode)


def test_both_sites_show_their_role_and_lag(pair):
    primary, standby = pair.sites
    primary.submit("RCV", "BOLT", "--wait", Quantity="6O", status=4)
    wait_until(lambda: standby.status()["accepted"] == 1)
    wait_until(lambda: f'txnmon_standbys{{site="{primary.path}"}} 1' in primary.text("metrics"))

    assert list(faults(primary)) == ["failed"]
    standby.run("health")
    status = standby.status()
    assert status["role"] == "standby" and status["replication"]["primary"].endswith("/first")
    wait_until(lambda: standby.status()["lag_seconds"] == 0)
    assert f'txnmon_role{{site="{standby.path}",role="standby"}} 1' in standby.text("metrics")
    assert "txnmon_lag_seconds{" in standby.text("metrics")
    assert 'It is the primary of "plant1"' in primary.text("status")
    assert "/second has a lag of " in primary.text("status")
    assert "stopped" not in standby.text("status")
    with Terminal(standby) as terminal:
        terminal.menu()
        terminal.wait_for('It is a standby of "plant1", with a lag of')
        assert "stopped" not in terminal.screen()

    assert standby.json("stop")["role"] == standby.status()["role"] == "standby"
    assert "/second is stopped" in wait_for_faults(primary, "no_standby", "failed")["no_standby"]["message"]
    standby.start()
    wait_for_faults(primary, "failed")

    pair.database.sql("UPDATE txnmon_replication.streams SET holder = 'x', epoch = epoch + 1")
    wait_for_role(primary, "deposed")
    assert wait_for_faults(primary, "deposed")["deposed"]["severity"] == "critical"
    assert primary.json("stop")["role"] == "deposed"
    assert list(faults(primary)) == ["deposed", "stopped"]


def test_a_primary_warns_of_a_standby_that_lags_or_is_silent(make_pair):
    pair = make_pair()
    site = pair.primary
    site.start()
    assert faults(site) == {}
    pair.database.sql(
        "INSERT INTO txnmon_replication.standbys (stream, id, name, block, lag, about, seen_at)"
        " SELECT id, n, n, 0, l, '', now() + s::interval FROM txnmon_replication.streams,"
        " (VALUES ('slow', 30e6, '1 hour'), ('gone', 90e6, '-1 hour')) AS v (n, l, s)"
    )
    found = wait_for_faults(site, "standby_silent", "standby_lags")
    assert [each["subject"] for each in found.values()] == ["gone", "slow"]
    assert site.status()["lag_seconds"] == 30


def test_a_site_that_took_over_warns_until_the_old_primary_follows(pair):
    first, second = pair.sites
    first.run("stop")
    pair.replicate(second, takeover_after=0.5)
    second.run("reload")
    wait_for_role(second, "primary")
    pair.database.sql("UPDATE txnmon_replication.standbys SET seen_at = now() - interval '5 s'")
    (fault,) = wait_for_faults(second, "no_standby").values()
    assert fault["message"].startswith("this site took over from") and "/first" in fault["message"]
    assert "/first is deposed" in second.text("status")
    pair.seed(first)
    wait_for_faults(second)


def test_each_site_alerts_once_of_its_database_and_only_the_primary_of_work(make_pair):
    pair = make_pair()
    primary, standby = pair.sites
    for site in pair.sites:
        append(site, "refdata.cfg", 'alert = ["sh", "-c", "cat >> told"];\n')
    pair.start()

    def told(site):
        return [(each["fault"], each["event"]) for each in json_lines(site.read("told"))]

    primary.submit("RCV", "BOLT", "--wait", Quantity="6O", status=4)
    wait_until(lambda: "succeeded" in primary.log())
    for site in pair.sites:
        pair.proxies[site].cut()
    for site in pair.sites:
        wait_until(lambda: ("database", "begin") in told(site))
        assert "is unreachable" in site.text("health", status=2)
        assert site.status()["lag_seconds"] > 0

    # It has the same fault after a restart, and finds that in the same look as the new one.
    standby.run("stop")
    append(standby, "refdata.cfg", "warn_free_mb = 1e9;\n")
    standby.run("start", status=4)
    wait_until(lambda: ("disk_low", "begin") in told(standby))
    assert told(standby) == [("database", "begin"), ("disk_low", "begin")]

    pair.proxies[primary].resume()
    wait_until(lambda: ("database", "clear") in told(primary))
    own = [each for each in told(primary) if each[0] != "standby_silent"]
    assert own == [("failed", "begin"), ("database", "begin"), ("database", "clear")]


def test_a_standby_names_what_differs_from_its_primary(make_pair):
    pair = make_pair()
    primary, standby = pair.sites
    append(standby, "refdata.cfg", "# The second.\nmetrics_file = \"own.prom\";\n")
    standby.write("refdata.cfg", standby.read("refdata.cfg").replace('"./', f'"{standby.path}/'))
    same = standby.read("order.py")
    append(standby, "order.py", "# changed\n")
    primary.start()
    started = standby.run("start", "--standby")
    assert "handlers: order.py of program OP100CLP\n" in started.stderr
    for site in pair.sites:
        assert "order.py of" in wait_for_faults(site, "standby_differs")["standby_differs"]["message"]
        assert "order.py of" in site.run("status").stderr

    # Neither is reloaded.
    standby.write("order.py", same)
    append(primary, "inbox.sh", "# changed\n")
    standby.write("refdata.cfg", standby.read("refdata.cfg").replace("timeout = 300", "timeout = 3"))
    for site in pair.sites:
        wait_until(lambda: differences(site) == ["inbox.sh of service INBOX", "program BD220CLP"])

    append(standby, "refdata.cfg", "keep_dais = 1;\n")
    assert "has mistakes" in standby.run("start").stderr
    assert "could not take over" in standby.text("health", status=1)


def test_a_reload_changes_the_database_but_adds_the_setting_only_to_a_stopped_site(make_pair):
    pair = make_pair()
    site = pair.primary
    replicated = site.read("refdata.cfg")
    site.write("refdata.cfg", replicated[: replicated.index("\nreplication =")])
    site.start()
    assert [site.status()[name] for name in ("role", "lag_seconds", "replication")] == [None] * 3
    plain = site.read("refdata.cfg")
    site.write("refdata.cfg", replicated)
    assert '"txnmon stop"' in site.run("reload", status=1).stderr
    site.write("refdata.cfg", plain)
    site.run("stop")

    # This keeps a subsystem on demand from leaving for want of clients.
    with Terminal(site) as terminal:
        terminal.menu()
        site.write("refdata.cfg", replicated)
        site.start()
        terminal.wait_for('It is the primary of "plant1"')

    port = pair.proxies[site].port
    pair.replicate(site, database=f"postgresql://admin:hunter2@127.0.0.1:{port}/hunter2")
    site.run("reload")
    assert '"***" does not exist' in wait_for_faults(site, "database")["database"]["message"]
    assert "hunter2" not in site.log() + json.dumps(site.status()) + site.text("status")

    pair.replicate(site, takeover_after=77)
    site.run("reload")
    wait_for_faults(site)
    site.submit("RCV", "BOLT", "--wait", Quantity=1)
    leases = "SELECT lease FROM txnmon_replication.streams"
    assert "77000000" in str(pair.database.sql(leases))


def test_start_does_not_pass_for_having_put_replication_in_force(make_pair):
    pair = make_pair()
    lines = pair.primary.read("refdata.cfg").splitlines(keepends=True)
    pair.primary.write("refdata.cfg", "".join(x for x in lines if not x.startswith("replication")))
    pair.primary.start()
    pair.replicate(pair.primary)
    assert 'without the "replication"' in pair.primary.run("start", status=1).stderr
