"""Remote programs: claims, leases, and their work beside that of local programs."""

import json
import shutil

from support.moved_clock import MovedClock, SteadyClock
from support.rig import kill
from support.waiting import wait_until

APPROVE = {"program": "APPROVE", "transactions": ["APPROVE"], "remote": True, "retry_delay": 0}
LOCAL = {"program": "LOCAL", "transactions": ["LOCAL"], "command": ["/bin/true"]}
ORDER = {
    "flow": "ORDER",
    "steps": [
        {"step": "approve", "transaction": "APPROVE", "outputs": ["approved"]},
        {"step": "ship", "transaction": "LOCAL", "after": ["approve"]},
    ],
}


def start(site, *others, **settings):
    site.configure(N37=[{**APPROVE, **settings}, LOCAL, *others], flows=[ORDER])
    site.start()


def claim(site, *words, **options):
    return site.json("claim", *(words or ["APPROVE"]), **options)


def none_to_claim(site, *words):
    return site.run("claim", *(words or ["APPROVE"]), status=3).stderr


def finish(site, claimed, *words, outcome="done", **options):
    return site.run("finish", claimed["claim"], "--outcome", outcome, *words, **options)


def test_a_claim_is_finished_once_and_the_same_answer_is_taken_twice(site):
    start(site)
    assert "no work of type APPROVE" in none_to_claim(site)
    waiter = site.spawn("claim", "approve", "--timeout", 60, "--json")
    id = site.submit("APPROVE", "A", amount="7")
    claimed = json.loads(waiter.communicate()[0])
    assert (claimed["id"], claimed["state"], claimed["attempts"]) == (id, "running", 1)
    assert claimed["records"] == [{"amount": "7"}] and claimed["lease"]["seconds"] == 300
    assert claimed["claim"].split("-")[1] not in site.text("show", id, "--json")
    none_to_claim(site)

    assert "is not a claim" in finish(site, {"claim": str(id)}, status=2).stderr
    finish(site, {"claim": f"{id}-{'0' * 32}"}, status=1)
    for _ in range(2):
        finish(site, claimed, "--message", "fine", "by=Ann")
    assert "another answer" in finish(site, claimed, "by=Bob", status=1).stderr
    site.run("extend", claimed["claim"], status=1)
    shown = site.show(id)
    assert (shown["state"], shown["message"], shown["outputs"]) == ("done", "fine", {"by": "Ann"})
    assert [(each["event"], each["user"]) for each in shown["history"]] == [
        ("claim", shown["user"]),
        ("attempt", shown["user"]),
    ]
    assert len(site.json_lines("messages")) == 1

    assert "remote = true" in site.run("claim", "LOCAL", status=2).stderr
    assert "APPROVE" in site.run("claim", "APROVE", status=2).stderr
    assert "no handler" in site.run("try", "APPROVE", status=2).stderr
    assert "is remote" in site.run("reopen", "APPROVE", status=1).stderr


def test_each_way_to_end_a_claim_has_the_verdict_of_any_attempt(site):
    once = {**APPROVE, "program": "PAY", "transactions": ["PAY"], "after_crash": "hold"}
    start(site, once, retries=2)
    id = site.submit("APPROVE", "A")
    site.run("give-back", claim(site)["claim"])
    late = claim(site)
    assert (late["attempts"], late["rerun"]) == (1, False)
    site.run("extend", late["claim"], "--lease", 0.001)
    second = claim(site, "APPROVE", "--timeout", 60)
    assert (second["attempts"], second["rerun"]) == (2, True)
    assert "has lapsed" in finish(site, late, status=1).stderr
    finish(site, second, outcome="retry")
    third = claim(site, "APPROVE", "--timeout", 60)
    finish(site, second, outcome="retry")
    assert "is failed" in finish(site, third, outcome="retry").stdout

    site.run("retry", id)
    claimed = claim(site)
    site.run("skip", id, status=1)
    site.run("edit", id, "amount=1", status=1)
    site.run("interrupt", id)
    assert "interrupted" in finish(site, claimed, status=1).stderr
    site.run("retry", id)
    assert "is rejected" in finish(site, claim(site), outcome="rejected").stdout

    payment = site.submit("PAY")
    site.run("extend", claim(site, "PAY")["claim"], "--lease", 0.001)
    site.wait_for_state(payment, "in_doubt")
    none_to_claim(site, "PAY")

    flow = site.submit("ORDER")
    claimed = claim(site, "APPROVE", "--timeout", 60)
    site.run("skip", flow)
    site.run("give-back", claimed["claim"])
    assert site.show(claimed["id"])["state"] == "skipped"


def test_a_key_keeps_its_order_across_local_and_remote_programs_and_nothing_else_waits(site):
    start(site)
    work = [("APPROVE", "A"), ("LOCAL", "A"), ("APPROVE", "A"), ("APPROVE", "B"), ("LOCAL", "C")]
    first, behind, last, other, free = site.stream({"type": t, "key": k} for t, k in work)
    site.run("wait", free)
    site.wait_idle()
    assert f"transaction {first}, which has the same key" in site.show(behind)["waits_for"]
    assert "same key" in none_to_claim(site, "--id", last)
    assert claim(site, "APPROVE", "--key", "B")["id"] == other
    claimed = claim(site, "--id", first)
    none_to_claim(site)
    site.wait_idle()
    assert site.show(behind)["state"] == "waiting"
    site.run("health", "--max-wait", 0.001)
    finish(site, claimed)
    assert claim(site, "APPROVE", "--timeout", 60)["id"] == last
    assert site.show(behind)["state"] == "done"


def test_a_claim_outlasts_a_reload_a_kill_the_end_of_day_and_a_stop(site):
    start(site)
    flow = site.submit("ORDER", "A")
    claimed = claim(site, "APPROVE", "--timeout", 60)
    unclaimed = site.submit("APPROVE", "B")
    site.submit("LOCAL", "A")
    site.submit("LOCAL", "B")
    site.run("reload")
    kill(site.status()["pid"])
    site.start()
    assert site.json("end-of-day")["remote"] == 5
    site.run("stop")
    assert '"txnmon start"' in none_to_claim(site)
    assert "approved" in finish(site, claimed, status=2).stderr
    finish(site, claimed, "approved=Y")
    shown = site.show(claimed["id"])
    assert (shown["attempts"], shown["rerun"]) == (1, False)
    assert shown["business_date"] > claimed["business_date"]
    site.start()
    site.run("wait", flow)
    site.run("verify")
    assert claim(site)["id"] == unclaimed


def test_no_claim_is_valid_after_a_restore_or_an_import(site):
    start(site)
    id = site.submit("APPROVE")
    claimed = claim(site)
    site.run("backup", site.home / "copy")
    exported = site.text("export")
    site.run("stop")
    site.wipe()
    site.run("restore", site.home / "copy")
    finish(site, claimed, status=1)
    site.start()
    again = claim(site)
    assert (again["id"], again["rerun"]) == (id, True)
    site.run("stop")
    shutil.rmtree(site.path / "store")
    shutil.rmtree(site.path / "journal")
    site.run("import", input=exported)
    finish(site, claimed, status=1)
    assert site.show(id)["state"] == "waiting"


def test_unclaimed_work_is_a_fault_only_past_its_programs_max_wait(site):
    start(site, queue="NOMONITOR")
    assert site.run("check").stderr == ""
    site.submit("APPROVE")
    site.run("health", "--max-wait", 0.001)
    site.configure(N37=[{**APPROVE, "queue": "NOMONITOR", "max_wait": 0.001}])
    site.run("reload")
    wait_until(lambda: "unclaimed" in site.run("health", status=None).stdout)
    claim(site)
    site.run("health")

    site.configure(N37=[{**APPROVE, "writes": ["STOCK"]}, {**LOCAL, "max_wait": 1}])
    mistakes = site.run("check", status=2).stderr
    assert '"writes" has no effect' in mistakes and "remote = true" in mistakes


def test_a_claim_is_finished_on_the_site_that_has_taken_over(make_pair):
    pair = make_pair(lambda site: site.configure(N37=[APPROVE]))
    pair.start()
    id = pair.primary.submit("APPROVE")
    claimed = claim(pair.primary)
    finish(pair.standby, claimed, status=1)
    pair.standby.run("takeover")
    finish(pair.standby, claimed)
    shown = pair.standby.show(id)
    assert (shown["state"], shown["attempts"], shown["rerun"]) == ("done", 1, False)


def test_a_step_of_the_clock_neither_ends_a_lease_nor_lengthens_it(site):
    clock, steady = MovedClock(site, "2027-03-01T12:00Z"), SteadyClock(site)
    start(site)
    site.submit("APPROVE")
    claimed = claim(site)
    clock.set("2027-03-02T12:00Z")
    site.run("extend", claimed["claim"])
    clock.set("2027-03-01T12:00Z")
    kill(site.status()["pid"])
    site.start()
    steady.advance(301)
    assert "has lapsed" in finish(site, claimed, status=1).stderr


def test_local_work_and_a_named_key_are_found_behind_a_backlog_that_nobody_claims(site):
    start(site)
    site.write("many.csv", "Order\n" + "".join(f"K{n}\n" for n in range(5000)))
    site.run("submit", "APPROVE", "--file", "many.csv", "--key-field", "Order")
    behind, free = (site.submit("LOCAL", key) for key in ("K4000", "other"))
    site.run("wait", free)
    site.wait_idle()
    assert site.show(behind)["state"] == "waiting"
    assert [claim(site)["id"] for _ in range(2)] == [1, 2]
    assert claim(site, "--id", 4999)["key"] == "K4998"
    finish(site, claim(site, "APPROVE", "--key", "K4000"))
    site.run("wait", behind)


def test_a_claim_gives_only_work_of_the_type_that_it_names(site):
    start(site, transactions=["APPROVE", "CHARGE", "REFUND"])
    work = [("REFUND", "A"), ("CHARGE", "A"), ("APPROVE", ""), ("CHARGE", "B")]
    refund, behind, approval, free = site.stream({"type": t, "key": k} for t, k in work)
    none_to_claim(site, "CHARGE", "--key", "A")
    assert claim(site, "CHARGE")["id"] == free
    none_to_claim(site, "CHARGE")
    assert f"transaction {refund}, which has the same key" in site.show(behind)["waits_for"]
    site.run("reload")
    finish(site, claim(site, "REFUND"))
    assert [claim(site, type)["id"] for type in ("CHARGE", "APPROVE")] == [behind, approval]
