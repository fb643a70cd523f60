"""Remote work through a NATS line, with a real server."""

import json

from test_lines import CALL, await_line, serve  # noqa: F401
from test_remote import APPROVE, LOCAL, claim

from support.waiting import wait_until

PAY = {"program": "PAY", "transactions": ["PAY", "REFUND"], "remote": True}


def configure(site, url, **settings):
    line = {"line": "HQ", "url": url, "subject": "plant1", "reconnect_delay": 0.02, **settings}
    site.configure(N37=[APPROVE, PAY, LOCAL], lines=[line])


def test_check_wants_whole_remote_programs(site, stage):
    stage.require("txnmon-line")
    for settings, fault in [
        ({}, '"transactions", "claims" or both'),
        ({"claims": ["LOCAL"]}, "no remote program's type"),
        ({"claims": ["pay"]}, "needs REFUND"),
    ]:
        configure(site, "nats://127.0.0.1:1", **settings)
        assert fault in site.run("check", status=2).stderr


def test_a_worker_claims_and_finishes_through_a_line(site, serve):
    server = serve()
    configure(site, server.url, claims=["APPROVE"], transactions=["LOCAL"])
    site.start()
    await_line(site, state="waiting for requests")
    client = server.connect()

    def ask(verb, **request):
        return client.request(f"plant1.{verb}", request)

    def wait_for_work(worker, **request):
        request = {"type": "APPROVE", "timeout": 300, **request}
        worker.publish("plant1.claim", request, worker.inbox)
        assert "no work" in worker.request("plant1.claim", {"type": "APPROVE"})["message"]

    # More wait than there are threads, and other requests pass them.
    idle, worker = server.connect(), server.connect()
    for _ in range(20):
        wait_for_work(idle, key="NEVER")
    wait_for_work(worker, key="A", lease=900)
    assert client.request(CALL, {"type": "LOCAL"})["state"] == "done"
    assert ask("claim", type="APPROVE", timeout=0.01)["claim"] is None
    id = site.submit("APPROVE", "A", amount="7")
    claimed = json.loads(worker.receive().data)
    assert (claimed["id"], claimed["records"]) == (id, [{"amount": "7"}])
    assert site.show(id)["lease"].items() >= {"origin": "HQ", "seconds": 900}.items()
    text = claimed["claim"]
    assert ask("extend", claim=text, lease=1000.5) == {"id": id}
    assert site.show(id)["lease"]["seconds"] == 1000.5

    site.submit("PAY")
    for verb, request, fault in [
        ("claim", {"type": "PAY"}, 'in its "claims"'),
        ("claim", {"type": "APPROVE", "wait": 1}, "unknown member"),
        ("claim", [], "JSON object"),
        ("extend", {"claim": text, "lease": "9"}, "number of seconds"),
        ("extend", {"claim": "x"}, "is not a claim"),
        ("finish", {"claim": claim(site, "PAY")["claim"], "outcome": "done"}, "not of a type"),
        ("finish", {"claim": text}, '"outcome"'),
        ("finish", {"claim": text, "outcome": "done", "outputs": {"n": 10**30}}, "as text"),
    ]:
        reply = client.request(f"plant1.{verb}", request)
        assert fault in reply["error"] and reply["retry"] is False

    # A claim outlasts its link, and those that wait are told to come again.
    site.run("cancel", "HQ")
    assert json.loads(idle.receive().data)["retry"] is True
    site.run("initiate", "HQ")
    await_line(site, state="waiting for requests")
    answer = {"claim": text, "outcome": "done", "message": "fine", "outputs": {"n": 5, "by": "é"}}
    assert ask("finish", **answer) == ask("finish", **answer) == {"id": id, "state": "done"}
    assert site.show(id)["outputs"] == {"n": "5", "by": "é"}
    assert "another answer" in ask("finish", claim=text, outcome="failed")["error"]

    # Nobody listens for this reply, so the work is given back.
    id = site.submit("APPROVE", "B")
    client.publish("plant1.claim", {"type": "APPROVE"}, "_INBOX.gone")
    wait_until(lambda: len(site.show(id)["history"]) == 2, "the work to be given back")
    assert ask("give-back", claim=ask("claim", type="APPROVE")["claim"]) == {"id": id}
    claimed = ask("claim", type="APPROVE")
    assert claimed["attempts"] == 1
    assert ask("finish", claim=claimed["claim"], outcome="retry", retry_after=0)["id"] == id
