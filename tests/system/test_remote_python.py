"""Remote work through the Python clients, and the manual's example of calling a slow service."""

import asyncio
import re
import sys
from collections import Counter
from datetime import timedelta
from types import SimpleNamespace

import pytest
from test_python_client import txnmon
from test_remote import start

from support.stage import SOURCE
from support.waiting import DEADLINE


def test_the_blocking_client_claims_extends_gives_back_and_finishes(site):
    start(site)
    with txnmon.connect(site.path, timeout=DEADLINE) as client:
        assert client.claim("APPROVE") is client.claim("APPROVE", timeout=0.01) is None
        ids = [client.submit("APPROVE", {"n": key}, key=key) for key in "ABC"]
        claim = client.claim("APPROVE", key="B", lease=timedelta(hours=1))
        assert claim == {**client.show(ids[1]), "claim": claim.claim}
        client.extend(claim.claim, 7200)
        assert (claim.lease.seconds, client.show(claim.id).lease.seconds) == (3600, 7200)
        for _ in range(2):
            assert client.finish(claim, "done", message="fine", outputs={"limit": 5}) == "done"
        assert client.wait(claim.id)[1:] == ("done", "fine", {"limit": "5"})

        client.give_back(client.claim(id=ids[2]))
        first, last = client.claim_many("APPROVE", 10)
        assert (first.records, last.attempts) == ([{"n": "A"}], 1)
        for status, call in [
            ("refused", lambda: client.finish(claim, "failed")),
            ("invalid", lambda: client.finish(first, "fine")),
            ("invalid", lambda: client.finish(first, "done", retry_after=1)),
            ("invalid", lambda: client.extend(first, 0)),
            ("invalid", lambda: client.extend(first, 1e30)),
            ("invalid", lambda: client.claim("APPROVE", key="")),
            ("not_found", lambda: client.claim("NONE")),
        ]:
            with pytest.raises(txnmon.Error) as raised:
                call()
            assert raised.value.status == status
        assert client.finish(first, "rejected") == "rejected"
        assert client.finish(last, "retry", retry_after=0) == "waiting"


def test_a_wait_that_was_cancelled_claims_nothing(site):
    async def main():
        async with txnmon.aio.connect(site.path, timeout=DEADLINE) as client:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(client.claim("APPROVE", timeout=None), 0.1)
            id = await client.submit("APPROVE", after=0.05)
            claim = await client.claim("APPROVE", timeout=DEADLINE)
            assert (claim.id, claim.attempts) == (id, 1)

    start(site)
    asyncio.run(main())


def test_the_example_holds_300_claims_and_no_more_than_it_may(site, monkeypatch):
    class Declined(Exception):
        pass

    calls, extended, may_answer = Counter(), set(), asyncio.Event()

    async def charge(amount, reference):
        calls[reference] += 1
        await may_answer.wait()
        faults = {"1": Declined("no"), "2": ValueError(), "3": calls[reference] == 1 and OSError()}
        if fault := faults.get(amount):
            raise fault
        return f"R-{reference}"

    async def extend(client, claim, real=txnmon.aio.Client.extend):
        await real(client, claim, 600)
        extended.add(claim.id)

    async def claim_many(client, *words, real=txnmon.aio.Client.claim_many, **options):
        return await real(client, *words, **{**options, "lease": 600})  # no load makes it lapse

    async def main():
        async with txnmon.aio.connect() as client:
            ids = await client.submit_many("CHARGE", ({"amount": n} for n in range(320)), key="amount")
            worker = asyncio.create_task(example["main"]())
            while len(extended) < 300:
                await asyncio.sleep(0.01)
            assert len(await client.list(state="running")) == len(calls) == 300
            may_answer.set()
            results = await client.wait(ids)
            worker.cancel()
        assert [each.state for each in results] == ["done", "rejected", "failed"] + ["done"] * 317
        assert results[3].outputs == {"receipt": f"R-{ids[3]}"} and calls.total() == 321

    start(site, program="CHARGE", transactions=["CHARGE", "APPROVE"])
    monkeypatch.setenv("TXNMON_SITE", str(site.path))
    monkeypatch.setitem(sys.modules, "bank", SimpleNamespace(Declined=Declined, charge=charge))
    monkeypatch.setattr(txnmon.aio.Client, "extend", extend)
    monkeypatch.setattr(txnmon.aio.Client, "claim_many", claim_many)
    page, example = (SOURCE / "docs/remote.md").read_text(), {"__name__": "charge"}
    exec(re.search(r"(?s)`charge.py`:\s+```python\n(.*?)```", page)[1], example)
    example.update(MOST=300, LEASE=0.6)
    asyncio.run(asyncio.wait_for(main(), DEADLINE))
