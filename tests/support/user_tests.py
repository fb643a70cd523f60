"""What test_python_testing.py runs in a pytest of its own, with the installed package."""

import asyncio
import importlib
import os
import random
from datetime import date
from decimal import Decimal

import pytest

import txnmon
import txnmon.aio
from txnmon.testing import FollowOn, Site, run

SEEDS = range(*map(int, os.environ.get("TXNMON_TESTING_SEEDS", "0-1").split("-")))

PROGRAM = """N37 = ( { program = "P"; transactions = ["T"]; coprocess = ["python3", "calls.py"];
    dedicated = true; on_failure = "continue"; %s } );
"""
TYPED = (
    PROGRAM % 'reads = ["RATES"]; fields = ["Seed"];'
    + """
layouts = ( { layout = "BIN"; fields = ( { name = "Item"; width = 3; },  # master_files = {
    { name = "Bin"; type = "zoned"; digits = 2; },
    { name = "Amount"; type = "packed"; digits = 4; decimals = 1; } ); } );
master_files = ( "NOTES", "RATES", { file = "BINS"; layout = "BIN"; key = ["Item", "Bin"]; },
    { file = "LOG"; layout = "BIN"; } );
logical_files = ( { file = "BYAMOUNT"; over = "BINS"; key = ["Amount"]; unique = true; } );
"""
)

CALLS = """
import random, txnmon

def handle(txn):
    draw = random.Random(txn.records[0]["SEED"])
    rarely = lambda usual, *odd: draw.choice(odd) if draw.random() < 0.04 else usual
    item = lambda: rarely(draw.choice(["a", "B", "é", "\\uffee", "\\U0001f600", ""]), "k" * 1025)
    text = lambda: rarely(draw.choice(["NOTES", "notes"]), "RATES", "no good")
    key = lambda: (item(), draw.choice([-1, 9, 10]))
    record = lambda: dict(zip(["Item", "bin", "Amount"], [*key(), rarely(draw.randrange(99), "0.25")]))
    calls = [
        lambda: txn.write(text(), item(), rarely(draw.random(), "\\udcff")),
        lambda: txn.read(text(), item()),
        lambda: txn.delete(text(), item()),
        lambda: list(txn.keys(text(), draw.choice([None, item()]))),
    ]
    if txn.key == "typed":
        calls += [
            lambda: txn.put("BINS", record()),
            lambda: txn.insert("BINS", record()),
            lambda: txn.get("BINS", key()),
            lambda: txn.delete("BINS", key()),
            lambda: list(txn.scan(draw.choice(["BINS", "BYAMOUNT"]))),
            lambda: [txn.insert("LOG", record()) for _ in range(2)],
            lambda: txn.delete("LOG", draw.randrange(1, 5)),
        ]
    for number in range(8):
        try:
            txn.outputs[rarely(f"call {number}", "\\n")] = ascii(draw.choice(calls)())
        except txnmon.Error:
            pass
    if draw.random() < 0.1:
        raise txnmon.Failed("by choice")

txnmon.serve(handle)
"""


@pytest.fixture
def calls(tmp_path, monkeypatch):
    (tmp_path / "calls.py").write_text(CALLS)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module("calls")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind, steps", [("text", 60), ("typed", 6)])
def test_run_agrees_with_a_site(txnmon_site, calls, kind, steps, seed):
    refdata = TYPED if kind == "typed" else None
    site = txnmon_site(refdata or PROGRAM % "", [calls.__file__])
    files, outcomes = {}, set()
    for step in range(steps):
        record = {"seed": f"{seed}/{step}"}
        real = site.call("T", record, key=kind)
        made = run(calls.handle, record, type="T", key=kind, files=files, refdata=refdata)
        assert (made.outcome, made.outputs) == (real.state, real.outputs), (made, real)
        files = made.files
        outcomes.add(made.outcome)
    assert "done" in outcomes and (seed or "failed" in outcomes)
    for name in filter(files.get, files):
        stored = [row.get("fields", row.get("value")) for row in site.json("dsppfm", name)]
        as_text = lambda v: v if isinstance(v, str) else {name: str(v[name]) for name in v}
        assert list(map(as_text, files[name].values())) == stored


async def order(txn):
    await asyncio.sleep(0)
    txn.write("ORDERS", txn.key, txn.business_date)
    txn.submit("PICK", *txn.records, key=txn.key)
    if txn.attempts == 1:
        raise txnmon.Retry("later")
    return "taken"


def test_only_a_done_attempt_keeps_its_writes_and_follow_ons():
    files = {"ORDERS": {"1": "old"}}
    first = run(order, {"N": 2}, key=1, files=files)
    assert (first.outcome, first.message, first.follow_ons, first.files) == ("retry", "later", [], files)

    async def async_test():
        return run(order, {"N": 2}, key=1, files=files, attempts=2, business_date=date(2027, 3, 1))

    second = asyncio.run(async_test())
    assert second.files == {"ORDERS": {"1": "2027-03-01"}} and files == {"ORDERS": {"1": "old"}}
    assert second.follow_ons == [FollowOn("PICK", [{"N": "2"}], key="1")]


def test_a_transaction_with_no_fields_has_one_empty_record():
    assert run(lambda txn: repr(txn.records)).message == "[{}]"


def test_nothing_passes_that_the_definitions_would_refuse():
    assert "refdata" in run(lambda txn: txn.put("BINS", {"Item": "a"})).message
    assert "PICK" in run(lambda txn: txn.submit("PICK", {"N": 1}), {"N": 1}, refdata=TYPED).message
    write = lambda txn: txn.write("rates", "EUR", txn.read("RATES", "EUR"))
    refused = run(write, {"Seed": 1}, type="T", files={"RATES": {"EUR": 2}}, refdata=TYPED)
    assert refused.outcome == "failed" and "may only read" in refused.message
    with pytest.raises(txnmon.Error, match="Amount"):
        run(print, {"N": 1}, files={"BINS": {("a", 1): {"Amount": 1000}}}, refdata=TYPED)


def test_a_copy_has_neither_the_state_of_a_site_nor_its_connections(txnmon_site, tmp_path):
    real = txnmon_site(TYPED, {"calls.py": CALLS, "data/rates.txt": "2"})
    real.load("BINS", [{"Item": "a", "Bin": 1, "Amount": Decimal("2.5")}])
    real.load("RATES", {"EUR": 2})
    assert (real.get("BINS", ("a", 1))["Amount"], real.read("RATES", "EUR")) == (Decimal("2.5"), "2")
    real.run("backup", "copies/first")
    outside = f"""
        journal = "{tmp_path}/journal"; metrics_file = "{tmp_path}/site.prom"
        replication : {{ database = "host={tmp_path}"; name = "REAL"; }};
        services = ( {{ service = "S"; command = ["touch", "{tmp_path}/served"]; }} );
        keep_days = 3;"""
    real.write("outside.cfg", outside)
    real.write("refdata.cfg", TYPED + '@include "outside.cfg"\n')
    with Site(real) as copy:
        assert copy.get("BINS", ("a", 1)) is None
        assert (copy.path / "data/rates.txt").exists() and not (copy.path / "copies/first").exists()
        assert "keep_days = 3" in (copy.path / "refdata.cfg").read_text()
        (status,) = copy.json("status")
        assert not status["replication"] and not status["services"]
    assert not copy.path.exists() and not os.listdir(tmp_path)


def test_a_handler_is_copied_with_what_it_imports(tmp_path):
    (tmp_path / "tax").mkdir()
    for name, text in {
        "refdata.cfg": PROGRAM % "",
        "calls.py": "import rules, txnmon; txnmon.serve(lambda txn: rules.RATE)",
        "rules.py": "from tax import RATE",
        "tax/__init__.py": "RATE = '20%'",
        "data.csv": "",
    }.items():
        (tmp_path / name).write_text(text)
    with Site(tmp_path / "refdata.cfg") as site:
        assert (site.path / "rules.py").exists() and not (site.path / "data.csv").exists()
        assert site.call("T", timeout=30).message == "20%"


def test_a_mistake_is_raised_with_its_line():
    with pytest.raises(txnmon.Error, match='refdata.cfg:3: .*"keep_days"'):
        Site("lines = (\n);\nkeep_day = 1;")


@pytest.mark.parametrize(
    "script, reason", [("import txnmon, no_such_module", "no_such_module"), ("import txnmon", "serve")]
)
def test_a_wait_for_a_handler_that_cannot_start_raises(script, reason):
    refdata = """
        N37 = ( { program = "P"; transactions = ["T"]; coprocess = ["python3", "p.py"]; },
                { program = "GOOD"; transactions = ["GOOD"]; command = ["true"]; } );
        flows = ( { flow = "F"; steps = ( { step = "s"; transaction = "T"; } ); } );"""
    with Site(refdata, {"p.py": script}) as site:
        with pytest.raises(txnmon.Error, match=f"(?s)program P.*{reason}") as raised:
            site.call("T", key="K", timeout=30)
        assert (raised.value.status, raised.value.id) == ("unavailable", 1)
        ids = [site.submit("GOOD", key="K"), site.submit("F", key="K"), site.submit("F")]
        for id in ids:
            with pytest.raises(txnmon.Error, match="cannot be opened"):
                site.wait(id, timeout=0)
        assert site.call("GOOD", key="OTHER", after=0.1).state == "done"

        site.write("p.py", "import txnmon; txnmon.serve(lambda txn: None)")
        site.run("reopen", "P")
        assert [each.state for each in site.wait(1, ids)] == ["done"] * 4


def test_closing_an_asyncio_client_ends_its_batch():
    async def close_meanwhile(site):
        async with txnmon.aio.connect(site) as client:
            batch = asyncio.create_task(client.submit_many("T", [{"N": 1}]))
            await asyncio.sleep(0)
        with pytest.raises(txnmon.Error):
            await asyncio.wait_for(batch, 30)

    with Site('N37 = ( { program = "P"; transactions = ["T"]; remote = true; } );') as site:
        asyncio.run(close_meanwhile(site))


def test_that_fails(txnmon_site):
    handler = "import txnmon; txnmon.serve(lambda txn: print('printed by the handler'.upper()))"
    assert txnmon_site(PROGRAM % "", {"calls.py": handler}).call("T", {"N": 1}).state == "failed"
