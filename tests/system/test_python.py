"""The Python module: handlers that are functions, submitting, and the sample's handlers."""

import json
import random
import signal
import subprocess
import textwrap

from support.site import PYTHON
from support.waiting import DEADLINE, wait_until


def serve(site, body, before="", **settings):
    """Starts a site whose type T runs `body` as a function of `txn`."""
    body = textwrap.indent(textwrap.dedent(body), "    ")
    text = f"import os, sys, txnmon\n{before}\ndef handle(txn):\n{body}\ntxnmon.serve(handle)"
    site.script("handler.py", text)
    program = {"program": "P", "transactions": ["T"], "coprocess": ["./handler.py"]}
    site.configure(
        N36=[{"monitor": "M", "queue": "Q"}],
        N37=[{**program, "queue": "Q", "dedicated": True, **settings}],
    )
    site.start()


def client_environment(stage):
    environment = {"PYTHONPATH": str(next(stage.prefix.rglob("py.typed")).parents[1])}
    if stage.sanitizer_flags:
        runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True)
        environment |= {"LD_PRELOAD": runtime.strip(), "ASAN_OPTIONS": "detect_leaks=0"}
    return environment


def client(site, text):
    script = "import json, txnmon\n" + textwrap.dedent(text)
    return site.execute(*PYTHON, "-c", script, env=client_environment(site.stage)).stdout


def test_a_function_uses_master_files_and_gives_a_message_and_outputs(site):
    serve(
        site,
        """
        for key in "", "b", "a", "c":
            txn.write("F", key, txn.records[0]["QUANTITY"])
        txn.delete("F", "c")
        txn.write("F", "b", Decimal("1.50E+3"))
        txn.outputs.update(keys=repr(list(txn.keys("F"))), rest=repr(list(txn.keys("F", "a"))))
        txn.outputs.update(absent=txn.read("F", "c"), small=1e-7, path=sys.path[2])
        return f"{txn.id} {txn.key} {txn.attempts} {txn.accepted_at.tzname()}"
        """,
        before="from decimal import Decimal",
        environment=["PYTHONPATH=/opt/mine"],
    )
    shown = site.show(site.submit("T", "é", "--wait", Quantity="ü"))
    assert shown["message"] == "1 é 1 UTC"
    assert shown["outputs"] == {
        "keys": "['', 'a', 'b']",
        "rest": "['b']",
        "small": "0.0000001",
        "path": "/opt/mine",
    }
    assert site.master("F") == {"": "ü", "a": "ü", "b": "1500"}


def test_each_way_of_ending_drops_or_commits_the_writes(site):
    serve(
        site,
        """
        txn.write("F", txn.key, txn.attempts)
        seen.append(txn)
        if txn.key == "retry" and txn.attempts == 1:
            raise txnmon.Retry("later")
        if txn.key == "refuse":
            raise txnmon.Failed("no\\0such item")
        return eval(txn.records[0]["code"])
        """,
        before="seen = []",
        retries=1,
        retry_delay=0,
    )
    for key, code, message in [
        ("raise", "1 / 0", "ZeroDivisionError: division by zero"),
        ("refuse", "", "no\ufffdsuch item"),
        ("false", "False", "TypeError: a handler returns a message or None, not bool"),
        ("none", "txn.write('F', '', None)", "TypeError: a value is text, a number, a bool"),
        ("stale", "seen[0].read('F', '')", "RuntimeError: transaction 1 is used after"),
    ]:
        shown = site.show(site.submit("T", key, "--wait", code=code, status=4))
        assert (shown["state"], shown["message"][: len(message)]) == ("failed", message)
    assert 'handler.py", line 12, in handle' in site.text("show", 1)
    assert "Traceback" not in site.text("show", 2)
    site.submit("T", "retry", "--wait", code="None")
    assert site.master("F") == {"retry": "2"}


def test_nothing_but_the_module_reaches_the_channel(site):
    serve(
        site,
        """
        print('{"outcome": "failed"}')
        os.system("echo from a child; cat")
        os.write(1, b"from descriptor 1")
        txn.write("F", txn.key, repr((sys.stdin.read(), os.read(0, 9), txn.read("F", "1"))))
        """,
        before="print('from set-up', flush=True); os.system('cat')",
    )
    for key in "12":
        assert site.show(site.submit("T", key, "--wait"))["attempts"] == 1
    assert site.master("F") == {"1": "('', b'', None)", "2": "('', b'', \"('', b'', None)\")"}
    for text in "from set-up", "from a child", "from descriptor 1", '{"outcome": "failed"}':
        wait_until(lambda: text in site.log(), text)


def test_a_forked_child_cannot_use_the_transaction_or_its_channel(site):
    serve(
        site,
        """
        txn.submit("T", {"n": 1}, key="next") if txn.key == "first" else None
        for leave in "return", "exit":
            if os.fork() == 0:
                try:
                    txn.write("F", "child", 1)
                except RuntimeError:
                    return None if leave == "return" else sys.exit(0)
                os._exit(9)
            assert os.wait()[1] == 0
        txn.write("F", txn.key, 1)
        """,
    )
    site.submit("T", "first", "--wait")
    site.wait_idle()
    assert [each["state"] for each in site.list()] == ["done", "done"]
    assert site.master("F") == {"first": "1", "next": "1"}


def test_a_call_that_a_signal_interrupts_fails_the_attempt_and_no_other(site):
    serve(
        site,
        """
        if txn.key == "interrupted":
            os.kill(os.getppid(), signal.SIGSTOP)  # so that the alarm comes before the answer
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
                txn.read("F", "small")
            except TimeoutError:
                os.kill(os.getppid(), signal.SIGCONT)
            txn.write("F", "posted", txn.read("F", "large"))
        txn.write("F", txn.key, txn.records[0]["n"])
        """,
        before=textwrap.dedent(
            """
            import signal
            def alarm(number, frame):
                if frame.f_code.co_name == "receive":
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    raise TimeoutError
            signal.signal(signal.SIGALRM, alarm)
            """
        ),
    )
    site.submit("T", "small", "--wait", n="0.40")
    site.submit("T", "large", "--wait", n="950.00")
    id = site.submit("T", "interrupted", "--wait", n=0, status=4)
    assert "was interrupted" in site.show(id)["message"]
    assert site.show(site.submit("T", "next", "--wait", n=1))["attempts"] == 1
    assert site.master("F") == {"small": "0.40", "large": "950.00", "next": "1"}


def test_a_refused_call_raises_before_the_handler_goes_on(site):
    serve(site, 'eval(txn.records[0]["code"]); open("paid", "w").close()')
    for code, cause in [
        ("txn.read('?', 'k')", 'read "?"'),
        ("list(txn.keys('?'))", 'next_key "?"'),
        ("txn.delete('?', 'k')", 'delete "?"'),
        ("txn.write('F', 'k', 1), txn.write('F', 'k' * 1025, 1)", "limit of 1,024 bytes"),
    ]:
        assert cause in site.show(site.submit("T", None, "--wait", code=code, status=4))["message"]
        assert not (site.path / "paid").exists()


def test_a_service_finds_the_module(site):
    site.script("feed.py", "import sys, txnmon\nprint(txnmon.submit.__name__, sys.path[2])")
    service = {"service": "S", "command": ["./feed.py"], "environment": ["PYTHONPATH=/opt/mine"]}
    site.configure(services=[service])
    site.run("start", status=None)
    wait_until(lambda: "its process" in site.text("log", "S"), "its end")
    assert "submit /opt/mine" in site.text("log", "S")


def test_a_client_submits_and_calls(site):
    site.sample()
    site.start()
    printed = client(
        site,
        """
        ids = [txnmon.submit("RCV", {"Quantity": 6}, key="é", job="J", token="t") for _ in "12"]
        line = {"quantity": 3, "unitprice": 0.1, "Note": None}
        done = txnmon.call("SHP", line, line, key="7")
        failed = txnmon.call("RCV", {"Quantity": "x"}, key="k", site=".")
        print(json.dumps([ids, done.state, done.message, done.outputs["TOTAL"], failed.state]))
        """,
    )
    expected = [[1, 1], "done", "Invoice 7: 2 lines, total 0.60", "0.60", "failed"]
    assert json.loads(printed) == expected
    assert [site.show(1)[name] for name in ("key", "job", "token")] == ["é", "J", "t"]


def test_a_client_is_told_the_cause_and_can_be_interrupted(site):
    site.sample()
    site.start()
    site.run("cancel", "MPASYNCMON")
    printed = client(
        site,
        """
        txnmon.submit("ASQ", token="t")  # so that the call has its id without waiting for the disk
        for attempt in (
            lambda: txnmon.call("ASQ", token="t", timeout=0),
            lambda: txnmon.submit("no such"),
            lambda: txnmon.submit("ASQ", site=".."),
            lambda: txnmon.submit("ASQ", key="a\\0b"),
            lambda: txnmon.submit("ASQ", [{}]),
        ):
            try:
                attempt()
            except txnmon.Error as error:
                print(error.status, error.id)
            except Exception as error:
                print(type(error).__name__)
        """,
    )
    expected = ["timed_out 1", "invalid None", "unreachable None", "ValueError", "TypeError"]
    assert printed.splitlines() == expected

    script = "import txnmon; txnmon.call('ASQ')"
    waiting = site.launch(*PYTHON, "-c", script, env=client_environment(site.stage))
    wait_until(lambda: len(site.list()) == 2, "the call to be accepted")
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait(DEADLINE) == -signal.SIGINT


def test_billing_is_exact_and_outlives_a_bad_invoice(site):
    site.sample()
    site.start()
    bad = site.submit("SHP", "6", "--wait", Quantity="NaN", UnitPrice=1, status=4)
    assert site.show(bad)["message"].startswith('Quantity in record 1 is "NaN"')
    site.submit("SHP", "7", "--wait", Quantity=1, UnitPrice="10.001")
    records = [{"Quantity": "3", "UnitPrice": "0.1"}, {"Quantity": "-1", "UnitPrice": "0.001"}]
    (id,) = site.stream([{"type": "SHP", "key": "7", "records": records}])
    assert site.wait_for_state(id, "done")["outputs"] == {"total": "0.299"}
    assert site.json("dsppfm", "INVOICES")["fields"] == {"Invoice": "7", "Total": "10.3000"}


def test_the_python_inventory_answers_as_the_module_does(make_site):
    chance = random.Random(1)
    odd = ["-0", "+.50", " 7. ", "100", "1e3", "x", ".", "9" * 18, "9" * 19, "." + "0" * 17 + "1"]
    quantities = odd + [f"{chance.uniform(-99, 99):.{chance.randrange(4)}f}" for _ in range(30)]
    movements = [
        {
            "type": chance.choice(["ISS", "RCV"]),
            "key": str(chance.randrange(40)),
            "records": [{"quantity": each} for each in chance.sample(quantities, 2)],
        }
        for _ in range(120)
    ]
    answers = []
    for handler in 'module = "inventory.so"', 'coprocess = ["python3", "inventory.py"]':
        site = make_site()
        site.sample()
        settings = f'{handler}; on_failure = "continue"'
        site.configure(site.read("refdata.cfg").replace('module = "inventory.so"', settings))
        site.start()
        site.stream(movements)
        site.wait_idle()
        # A refusal begins with the name of its call, and the two make different calls.
        outcomes = [(t["state"], t["message"].rpartition(": ")[2]) for t in site.list()]
        answers.append((site.balances(), outcomes))
    assert answers[0] == answers[1]
    assert {state for state, _ in answers[0][1]} == {"done", "failed"}
