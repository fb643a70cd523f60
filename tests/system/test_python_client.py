"""The Python client. It is pure Python, so most tests run it in their own process."""

import asyncio
import grp
import os
import random
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from support.processes import IS_ROOT, ROOT, User
from support.rig import FAIL, Rig, kill
from support.site import PYTHON
from support.stage import SOURCE
from support.waiting import DEADLINE, wait_until

sys.path.insert(0, str(SOURCE / "txnlib/python"))
import txnmon  # noqa: E402

FILES = """
    layouts = ( { layout = "BILL"; fields = (
        { name = "Customer"; width = 10; }, { name = "Number"; type = "zoned"; digits = 7; },
        { name = "Amount"; type = "packed"; digits = 11; decimals = 2; },
        { name = "Due"; type = "date"; format = "YYYYMMDD"; } ); } );
    master_files = ( "NOTES", { file = "BILLS"; layout = "BILL"; key = ["Customer", "Number"]; } );
    logical_files = ( { file = "BYDUE"; over = "BILLS"; key = ["Due"]; } );
"""


@contextmanager
def refused(status, words=""):
    with pytest.raises(txnmon.Error, match=words or None) as caught:
        yield caught
    assert caught.value.status == status, caught.value


def connect(site, **options):
    return txnmon.connect(site.path, **{"timeout": DEADLINE, **options})


@contextmanager
def paused(site):
    pid = site.status()["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        yield pid
    finally:
        os.kill(pid, signal.SIGCONT)


def random_transaction(chance, token):
    def text(most):
        return "".join(chance.choices('ab é€😀"\\\n\x01', k=chance.choice([0, 1, 5, most])))

    lists = [[], ["A"], ["A", "é"], ["A", "é", "B c"], ["é", "A"]]
    records = []
    for _ in range(chance.choice([1, 1, 2, 6])):
        names = records[-1] if records and chance.random() < 0.5 else chance.choice(lists)
        records.append({name: text(200) for name in names})
    job = chance.choice(["", "J", "é"])
    return {"type": "JOB", "key": text(150), "job": job, "token": token, "records": records}


def test_any_transaction_is_encoded_and_decoded_as_the_commands_do(multi):
    multi.start()
    chance = random.Random(19)
    given = [random_transaction(chance, f"t{n}") for n in range(300)]
    given[150]["records"] = [{"A": "x" * 700_000}]  # it ends a chunk, and takes several pages
    with connect(multi.site) as client:
        client.hold("WORK")
        ids = [
            client.submit(t["type"], *t["records"], key=t["key"], job=t["job"], token=t["token"])
            for t in given[:20]
        ]
        ids += client.submit_many(given[20:])
        assert ids == list(range(1, 301))
        # The same token with other content would be refused.
        assert multi.site.stream(given, user=ROOT if IS_ROOT else None) == ids
        listed = client.list()
        assert listed == multi.site.list()
        assert [{name: each[name] for name in given[0]} for each in listed] == given
        assert [each.line for each in listed[20:]] == list(range(1, 281))
        client.skip(ids)
        assert [(r.id, r["state"]) for r in client.wait(ids)] == [(id, "skipped") for id in ids]
        assert list(client.messages()) == multi.site.json_lines("messages")
        assert [each.id for each in client.list(after=5, limit=270)] == ids[5:275]


def test_values_times_tokens_and_batches(make_site):
    rig = Rig(make_site("a long path/" * 12))
    rig.start()
    with connect(rig.site) as client:
        noon = datetime(2999, 1, 2, 12, tzinfo=timezone(timedelta(hours=2)))
        values = {"B": True, "D": noon.date(), "T": noon, "U": UUID(int=1), "N": Decimal("1E2")}
        shown = client.show(client.submit("JOB", values | {"X": None}, key=7, at=noon))
        assert [*shown.records[0].values()] == [
            *("true", "2999-01-02", "2999-01-02T12:00:00+02:00", str(UUID(int=1)), "100")
        ]
        assert (shown.key, shown.due_at, shown.records[0]["b"]) == ("7", noon, "true")
        later = client.show(client.submit("JOB", after=3600))
        assert abs((later.due_at - later.accepted_at).total_seconds() - 3600) < DEADLINE
        id, state, _, _ = txnmon.call("JOB", at=datetime(1900, 1, 1), site=client.site)
        assert (id, state) == (3, "done")
        with refused("timed_out", "still waiting") as caught:
            client.wait(1, 3, timeout=0)
        assert caught.value.id == 1

        rows = [{"K": "a", "L": 1, "T": "x"}, {"k": "b", "L": 2, "T": "y"}]
        for _ in "12":
            assert client.submit_many("JOB", iter(rows), key=["K", "L"], token="all") == [4, 5]
        assert [each.key for each in client.list(batch=1)] == ["a/1", "b/2"]
        assert client.submit_many("JOB", rows[1:], token_field="T") == [6]
        assert client.submit_many("JOB", rows + [{"T": "z"}], token_field="T") == [7, 6, 8]
        assert client.submit_many("JOB", []) == []

        many, long = [{"K": "k", "Filler": "x" * 1000}] * 400, {"K": "k" * 1025}
        for words, attempt in {
            "line 401: .*K": lambda: client.submit_many("JOB", [*many, {}], key="K"),
            "line 401: .*key": lambda: client.submit_many("JOB", [*many, long], key="K"),
            "line 1: .*records": lambda: client.submit_many([{"type": "JOB", "N": 1}]),
            "name is empty": lambda: client.submit("JOB", {"": 1}),
            "control character": lambda: client.submit("JOB", {"A": 1}, {"\x01": 1}),
            "same name": lambda: client.submit("JOB", {"A": 1, "a": 2}),
            "64 MiB": lambda: client.submit("JOB", {"A": "x" * (64 << 20)}),
            "past the limit": lambda: client.submit("JOB", at=datetime.max),
            "from 0": lambda: client.submit("JOB", after=float("nan")),
            "from 1": lambda: client.wait(-1),
        }.items():
            with refused("invalid", words):
                attempt()
        for words, attempt in {
            "^Tags: .*not list": lambda: client.submit("JOB", {"A": 1, "Tags": []}),
            "not str$": lambda: client.submit("JOB", "key"),
            "datetime as at": lambda: client.submit("JOB", after=noon),
            "seconds, not timedelta": lambda: client.call("JOB", timeout=timedelta(1)),
            "not Result": lambda: client.retry(client.wait(3)),
        }.items():
            with pytest.raises(TypeError, match=words):
                attempt()
        assert len(client.list()) == 8
    with refused("refused", "closed"):
        client.show(1)


def test_each_repair_by_id_and_by_filter(multi):
    multi.start()
    with connect(multi.site) as client:
        failed = client.call("JOB", {"DO": FAIL, "X": 1}, {"Y": 2}, key="a")
        blocked = client.call("JOB", key="a")
        assert (failed.state, blocked.state) == ("failed", "waiting") and "1" in blocked.message
        client.edit(1, {"DO": "true", "X": None}, record=1, reason="why")
        client.edit(1, remove="Y", record=2)
        assert client.hold(2).changed == client.retry(state="failed", key="a")["changed"] == 1
        assert [each.state for each in client.wait(1, 2)] == ["done", "held"]
        shown, printed = client.show(1), multi.site.show(1)
        assert printed == shown | {name: printed[name] for name in ("changes", "change_count")}
        assert shown.history[1].reason == "why" and shown.history[1].before.records[0]["x"] == "1"

        with pytest.raises(TypeError, match="no filter"):
            client.skip(stat="held")
        for filters in {}, {"state": "held", "key": None}, {"batch": 0}:
            with refused("invalid"):
                client.skip(**filters)
        with refused("refused", "Nothing was changed"):
            client.resolve([2])
        today = shown.accepted_at.astimezone().date()
        assert client.skip([]).changed == client.skip(accepted_to=today - timedelta(1)).changed == 0
        assert client.release(accepted_from=today, accepted_to=today + timedelta(1)).changed == 1

        _, id = multi.occupy()
        assert client.interrupt(id, reason="hung") == {"changed": 1, "unchanged": 0}
        assert client.wait(id).state == "failed"
        assert client.hold("MON").queue == "WORK" and multi.monitor()["queue_held"]
        assert client.release(queue="WORK").changed == 1


def test_master_files_are_read_with_their_types(site):
    site.configure(FILES)
    site.start()
    bills = "Customer,Number,Amount,Due\nA/B,17,19.9,2024-02-29\nZ,1,-1,\n"
    site.run("load", "BILLS", "--file", "-", input=bills)
    site.run("load", "NOTES", "--file", "-", input="key,value\né,text\nempty,\n")
    with connect(site) as client:
        assert [client.read("notes", key) for key in ("é", "empty", "no")] == ["text", "", None]
        due = date(2024, 2, 29)
        bill = client.get("bills", ("A/B", 17))
        assert bill == {"Customer": "A/B", "Number": 17, "Amount": Decimal("19.90"), "Due": due}
        assert client.get("BYDUE", due).key == bill.key == ("A/B", 17)
        assert client.get("BILLS", "Z/1")["due"] is None
        assert client.get("BILLS", ("Z", 2)) is client.get("BYDUE", date(2024, 2, 28)) is None
        for status, words, call, *arguments in [
            ("not_found", "NOTES", client.read, "NOTE", "k"),
            ("not_found", "BILLS", client.get, "BILL", "k"),
            ("invalid", "use get", client.read, "BILLS", "k"),
            ("invalid", "use read", client.get, "NOTES", "k"),
            ("invalid", "2 values", client.get, "BILLS", ("Z/1",)),
            ("invalid", "Number", client.get, "BILLS", "Z/x"),
            ("invalid", "1,024", client.read, "NOTES", "k" * 1025),
        ]:
            with refused(status, words):
                call(*arguments)


def test_threads_a_child_and_sends_share_a_client(multi):
    multi.start()
    with connect(multi.site) as client, ThreadPoolExecutor(6) as pool:
        with paused(multi.site):
            sent = [client.send("JOB", key=n, after=3600) for n in range(100)]
            with refused("timed_out"):
                sent[0].result(timeout=0)
        assert [each.result() for each in sent] == list(range(1, 101))

        if (child := os.fork()) == 0:
            try:
                os._exit(client.submit("JOB", key="child"))
            finally:
                os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 101

        def submit(n):
            return client.show(client.submit("JOB", {"A": "x" * 20_000 * n}, key=n)).key

        waiting = pool.submit(client.wait, 1)
        assert list(pool.map(submit, range(24))) == [str(n) for n in range(24)]
        client.skip(1)
        assert waiting.result().state == "skipped"

    with refused("invalid", "NOSUCH"), connect(multi.site) as client:
        client.send("NOSUCH")
        client.send("JOB", key="last")
    assert len(multi.site.list("--key", "last")) == 1


def test_a_pause_an_interruption_a_kill_and_a_stop(multi):
    site = multi.site
    with refused("unreachable", "not running"):
        connect(site)
    multi.start()

    def interrupt(*_):
        raise KeyboardInterrupt

    with connect(site) as client, connect(site, timeout=0.01) as hasty:
        messages = client.messages(follow=True, timeout=DEADLINE)
        assert client.call("JOB").id == next(messages).id == 1
        assert list(client.messages(1, follow=True, timeout=0.01)) == []
        with paused(site):
            with refused("outcome_unknown"):
                hasty.submit("JOB", token="late")
            with refused("timed_out"):
                hasty.show(1)
            with refused("unreachable", "Nothing was changed"):
                hasty.submit("JOB", {"A": "x" * 5_000_000})
        assert client.call("JOB", token="late").id == next(messages).id == 2

        never = client.submit("JOB", after=3600)
        earlier = signal.signal(signal.SIGUSR1, interrupt)
        timer = threading.Timer(0.05, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR1))
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            client.wait(never)
        signal.signal(signal.SIGUSR1, earlier)
        assert client.wait(2).id == 2

        with ThreadPoolExecutor() as pool:
            following = pool.submit(next, messages)
            calling = pool.submit(client.call, "JOB", after=3600)
            wait_until(lambda: len(site.list()) == 4, "the call to be accepted")
            os.kill(pid := site.status()["pid"], signal.SIGSTOP)
            lost = client.send("JOB", token="lost")
            kill(pid)
            with refused("outcome_unknown", "token"):
                lost.result()
            with refused("outcome_unknown") as caught:
                calling.result()
            assert caught.value.id == 4
            site.start()
            assert client.submit("JOB", token="lost") == following.result().id == 5

        site.run("stop")
        with refused("unreachable"):
            client.submit("JOB")
        site.start()
        assert client.submit("JOB") == 6


def test_asyncio_keeps_many_in_flight_and_outlives_cancellation(multi):
    multi.start()

    async def main():
        async with txnmon.aio.connect(multi.site.path, timeout=DEADLINE) as client:
            descriptors = len(os.listdir("/proc/self/fd"))
            record = {"A": "x" * 500}
            timed = (client.submit("JOB", record, key=n, after=3600) for n in range(1500))
            ids = await asyncio.gather(*timed)
            assert ids == list(range(1, 1501)) and len(os.listdir("/proc/self/fd")) <= descriptors

            # More than the subsystem lets wait on one connection.
            waits = [asyncio.create_task(client.wait(id)) for id in ids]
            await asyncio.sleep(0)
            waits.pop().cancel()
            assert (await client.skip(state="waiting")).changed == 1500
            assert [each.id for each in await asyncio.gather(*waits)] == ids[:-1]

            def rows():
                yield from [record] * 1000
                batch.cancel()
                yield from [record] * 1000

            batch = asyncio.create_task(client.submit_many("JOB", rows()))
            with pytest.raises(asyncio.CancelledError):
                await batch
            following = asyncio.create_task(anext(client.messages(1500, follow=True)))
            assert await client.submit_many("JOB", [record]) == [1501]
            assert (await following).id == 1501
            assert [each.id async for each in client.list(state="done")] == [1501]

            multi.site.run("stop")
            multi.site.start()
            assert (await client.call("JOB"))["state"] == "done"

        client = await txnmon.aio.connect(multi.site.path)
        assert len(await client.list(after=1500)) == 2
        with refused("timed_out"):
            await client.call("JOB", after=3600, timeout=0)
        await client.close()

    asyncio.run(main())


def test_closing_a_client_abandons_its_batch(multi):
    multi.start()
    chunks = [{"A": "x" * 1000}] * 600

    def rows(close):
        yield from chunks
        close()
        yield from chunks

    client = connect(multi.site)
    with ThreadPoolExecutor() as pool, refused("refused", "^the client was closed. Nothing"):
        client.submit_many("JOB", rows(lambda: pool.submit(client.close).result()))

    async def main():
        client = await txnmon.aio.connect(multi.site.path)
        with refused("refused", "^the client was closed. Nothing"):
            await client.submit_many("JOB", rows(lambda: asyncio.create_task(client.close())))

    asyncio.run(main())
    assert multi.site.list() == []


@pytest.mark.skipif(not IS_ROOT, reason="only root can act as other users")
def test_each_group_may_do_what_its_commands_may(make_site):
    users, games = (grp.getgrnam(name).gr_gid for name in ("users", "games"))
    rig = Rig(make_site(owner=User(60000, 60000, (users, games))))
    rig.start(site={"submit_group": "users", "reader_group": "games"})
    rig.finish(rig.submit())
    script = """if True:
        import sys, txnmon
        assert "txnmon._client" not in sys.modules
        for call in "read('POSTED', 1)", "show(1).id", "submit('JOB')", "skip(1)":
            try:
                print(eval(f"txnmon.connect().{call}"))
            except txnmon.Error as error:
                print(error.status)
    """
    environment = {"PYTHONPATH": str(next(rig.site.stage.prefix.rglob("py.typed")).parents[1])}
    for group, expected in {
        games: "1 1 denied denied",
        users: "denied denied 2 denied",
        60001: "denied denied denied denied",
    }.items():
        result = rig.site.execute(*PYTHON, "-c", script, user=User(60001, group), env=environment)
        assert result.stdout.split() == expected.split()


def test_the_codec_knows_each_member_of_a_row_each_status_and_each_state():
    from txnmon import _wire

    row = (SOURCE / "txnlib/wire/row.c").read_text()
    assert f"HAS_ALL = (1 << {len(_wire.ROW_MEMBERS)}) - 1" in row
    header = (SOURCE / "txnlib/include/txnmon.h").read_text()
    for enum, prefix, names in ("status", "", _wire.STATUSES), ("state", "STATE_", _wire.STATES):
        body = header.partition(f"enum txnmon_{enum} {{")[2].partition("}")[0]
        assert re.findall(rf"TXNMON_{prefix}(\w+) =", body) == [name.upper() for name in names]
