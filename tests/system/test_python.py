"""The Python module: handlers that are functions, submitting, and the sample's handlers."""

import json
import os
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
    start(site, **settings)


def start(site, workers=1, **settings):
    program = {"program": "P", "transactions": ["T"], "coprocess": ["./handler.py"]}
    site.configure(
        N36=[{"monitor": "M", "queue": "Q", "workers": workers}],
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


def test_a_function_uses_master_files_and_gives_a_message_and_outputs(site, backend):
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
        environment=[*backend, "PYTHONPATH=/opt/mine"],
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


def test_each_transaction_has_its_own_names_and_may_close_its_output(site, backend):
    serve(site, "sys.stdout.close()\nreturn ' '.join(txn.records[0])", environment=backend)
    for names in ["a", "b"], ["b", "A"], ["a", "ab"], [f"n{i}" for i in range(70)], ["a"]:
        shown = site.show(site.submit("T", "k", "--wait", **dict.fromkeys(names, "1")))
        assert shown["message"].split() == names


def test_each_way_of_ending_drops_or_commits_the_writes(site, backend):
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
        environment=backend,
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


def test_nothing_but_the_module_reaches_the_channel(site, backend):
    serve(
        site,
        """
        print('{"outcome": "failed"}')
        os.system("echo from a child; cat")
        os.write(1, b"from descriptor 1")
        txn.write("F", txn.key, repr((sys.stdin.read(), os.read(0, 9), txn.read("F", "1"))))
        """,
        before="print('from set-up', flush=True); os.system('cat')",
        environment=backend,
    )
    for key in "12":
        assert site.show(site.submit("T", key, "--wait"))["attempts"] == 1
    assert site.master("F") == {"1": "('', b'', None)", "2": "('', b'', \"('', b'', None)\")"}
    for text in "from set-up", "from a child", "from descriptor 1", '{"outcome": "failed"}':
        wait_until(lambda: text in site.log(), text)


def test_a_forked_child_cannot_use_the_transaction_or_its_channel(site, backend):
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
        environment=backend,
    )
    site.submit("T", "first", "--wait")
    site.wait_idle()
    assert [each["state"] for each in site.list()] == ["done", "done"]
    assert site.master("F") == {"first": "1", "next": "1"}


def test_a_call_that_a_signal_interrupts_fails_the_attempt_and_no_other(site, backend):
    gate = site.gate()
    serve(
        site,
        f"""
        if txn.key == "holder":
            txn.write("F", "small", "0.40")
            os.system({gate.shell!r})
        elif txn.key == "interrupted":
            txn.write("F", "early", 1)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
                txn.read("F", "small")
            except TimeoutError:
                open("interrupted", "w").close()
            try:
                txn.write("F", "posted", txn.read("F", "large"))
            except RuntimeError:
                return "this must not pass for done"
        else:
            txn.write("F", txn.key, txn.records[0]["n"])
        """,
        before=textwrap.dedent(
            """
            import signal
            def alarm(number, frame):
                if frame.f_code.co_name in ("read", "receive"):
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    raise TimeoutError
            signal.signal(signal.SIGALRM, alarm)
            """
        ),
        environment=backend,
        workers=2,
    )
    site.submit("T", "large", "--wait", n="950.00")
    site.submit("T", "holder")
    gate.wait()
    id = site.submit("T", "interrupted")
    wait_until((site.path / "interrupted").exists, "the alarm to end the wait")
    gate.open()
    assert "was interrupted" in site.wait_for_state(id, "failed")["message"]
    for key in "12":
        assert site.show(site.submit("T", key, "--wait", n=1))["attempts"] == 1
    assert site.master("F") == {"small": "0.40", "large": "950.00", "1": "1", "2": "1"}


def test_threads_share_a_transaction_and_run_while_a_call_waits(site, backend):
    gate = site.gate()
    serve(
        site,
        f"""
        if txn.key == "holder":
            txn.write("F", "0", "held")
            return str(os.system({gate.shell!r}))
        def copy(key):
            txn.write("G", key, f"{{key}} {{txn.read('F', key)}} {{txn.records[0]['n']}}")
        with ThreadPoolExecutor(4) as pool:
            waiting = pool.submit(copy, "0")
            while not os.path.exists("is waiting"):
                time.sleep(0.002)
            open("has run", "w").close()
            list(pool.map(copy, map(str, range(1, 300))))
            waiting.result()
        """,
        before="import time; from concurrent.futures import ThreadPoolExecutor",
        environment=backend,
        workers=2,
    )
    site.submit("T", "holder")
    gate.wait()
    id = site.submit("T", "threads", n=7)
    wait_until(lambda: "F" in site.text("locks").split(), "the wait for the record")
    site.write("is waiting", "")
    wait_until((site.path / "has run").exists, "the other thread to run")
    gate.open()
    site.wait_for_state(id, "done")
    assert site.master("G") == {str(n): f"{n} {None if n else 'held'} 7" for n in range(300)}


def test_async_handlers_share_one_event_loop(site, backend):
    site.script(
        "handler.py",
        """
        import asyncio, txnmon
        loops = set()
        async def handle(txn):
            loops.add(asyncio.get_running_loop())
            await asyncio.gather(asyncio.sleep(0), asyncio.to_thread(txn.write, "F", txn.key, True))
            if txn.key == "refuse":
                raise txnmon.Failed("no")
            return f"{len(loops)} loop"
        txnmon.serve(handle)
        """,
    )
    start(site, environment=backend)
    assert site.show(site.submit("T", "refuse", "--wait", status=4))["message"] == "no"
    assert site.show(site.submit("T", "a", "--wait"))["message"] == "1 loop"
    assert site.master("F") == {"a": "true"}


def test_a_crash_or_a_traceback_within_a_claim_belongs_to_its_own_transaction(site, backend):
    serve(
        site,
        """
        txn.write("F", txn.key, txn.attempts)
        txn.submit("U", {"n": 1}, key="k", job="J") if txn.key == "7" else None
        exec(txn.records[0]["code"])
        """,
        before="import traceback",
        environment=backend,
        transactions=["T", "U"],
        retries=0,
        on_failure="continue",
    )
    codes = {60: "1 / 0", 130: "sys.exit(3)", 200: "os.kill(os.getpid(), 11)"}
    site.stream(
        {"type": "T", "key": str(id), "records": [{"code": codes.get(id, "")}]} for id in range(1, 251)
    )
    site.wait_idle()
    assert [each["id"] for each in site.list() if each["state"] != "done"] == [*codes, 251]
    assert [site.show(251)[name] for name in ("key", "job", "records")] == ["k", "J", [{"n": "1"}]]
    raised, exited, killed = (site.show(id)["history"][0] for id in codes)
    assert raised["error_output"].startswith("Traceback")
    assert (exited["exit_status"], killed["signal"]) == (3, 11)
    assert site.master("F") == {str(id): "1" for id in range(1, 251) if id not in codes}


def test_an_exit_between_transactions_counts_against_none(site, backend):
    before = "import signal; signal.signal(signal.SIGTERM, lambda *_: sys.exit(5))"
    serve(site, "return str(os.getpid())", before, environment=backend)
    processes = set()
    for number in signal.SIGTERM, signal.SIGKILL, 0:
        shown = site.show(site.submit("T", None, "--wait"))
        assert shown["attempts"] == 1
        processes.add(pid := int(shown["message"]))
        os.kill(pid, number)
        wait_until(lambda: not number or pid not in site.processes(), "its exit")
    assert len(processes) == 3


def test_the_worker_is_taken_over_unless_something_stands_between(site):
    site.stage.require("_worker.abi3.so")
    site.execute(PYTHON[0], "-m", "venv", "--without-pip", "venv")
    site.write(
        "handler.py",
        "import os, sys\nknown = set(sys.modules)\nimport txnmon\nos.chdir('/')\n"
        "txnmon.serve(lambda txn: ' '.join(m for m in {*sys.modules} - known if m[:6] != 'txnmon'"
        " and txn.read('F', txn.records[0]['n']) is None))",
    )
    commands = {
        "VENV": "exec venv/bin/python handler.py",
        "WRAPPED": "venv/bin/python handler.py; touch closed",
        "FILTERED": "cat | venv/bin/python handler.py",
    }
    site.configure(
        N37=[
            {"program": name, "transactions": [name], "coprocess": ["sh", "-c", command]}
            for name, command in commands.items()
        ]
    )
    site.start()
    imported = [site.show(site.submit(name, None, "--wait", n=1))["message"] for name in commands]
    assert {*imported[0].split(), *imported[1].split()} <= {"__future__"}
    assert "json" in imported[2].split()
    wait_until((site.path / "closed").exists, "the wrapper to go on")


def test_a_package_that_lacks_what_the_extension_needs_speaks_the_lines(site):
    before = "import txnmon._lines; del txnmon._records.Definition"
    serve(site, "txn.write('F', txn.key, 1)", before=before)
    site.submit("T", "k", "--wait")
    assert site.master("F") == {"k": "1"}


def test_a_refused_call_raises_before_the_handler_goes_on(site, backend):
    serve(site, 'eval(txn.records[0]["code"]); open("paid", "w").close()', environment=backend)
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
