"""The panels behind the menu's opening one, in a real terminal."""

import re

import pytest
from test_remote import start as start_remote

from support.terminal import Terminal

# It fails a transaction whose Quantity is no number, and stores and echoes any other.
HANDLER = """
    import json, sys
    for line in sys.stdin:
        txn = json.loads(line)
        values = [record["Quantity"] for record in txn["records"]]
        if all(value.isdigit() for value in values):
            print(json.dumps({"write": "STOCK", "key": txn["key"], "value": "+".join(values)}))
            print(json.dumps({"outcome": "done", "message": "posted " + txn["key"]}), flush=True)
        else:
            print(json.dumps({"outcome": "failed", "message": "not a number"}), flush=True)
"""


def configure(site, dedicated="Y"):
    program = {"program": "POST", "transactions": ["ISS"], "coprocess": ["./post.py"]}
    other = {"program": "OTHER", "transactions": ["OTH"], "command": ["true"], "queue": "ORPHANQ"}
    site.configure(N37=[{**program, "dedicated": dedicated, "environment": ["PW=secret"]}, other])


@pytest.fixture
def terminal(site):
    site.script("post.py", HANDLER)
    configure(site)
    with Terminal(site) as terminal:
        yield terminal


def issue(key, *quantities, type="ISS"):
    return {"type": type, "key": key, "records": [{"Quantity": q} for q in quantities]}


def post(site, *transactions):
    site.stream(transactions)
    site.start()
    site.wait_idle()


def row(*cells):
    return re.compile(" +".join(re.escape(str(cell)) for cell in cells) + r"\s")


def position(terminal, text):
    terminal.type(f"/{text}\n")


def repairs(site, id):
    return [(e["event"], e["reason"]) for e in site.show(id)["history"] if "reason" in e]


def test_a_failed_transaction_is_repaired_by_edit_and_retry(site, terminal):
    post(site, issue("BOLT", "1", "6O"), issue("BOLT", "7"))
    terminal.menu().press("f")
    terminal.wait_for(row(1, "failed", "ISS", "BOLT"), "not a number")
    terminal.press("2", "Enter")
    terminal.wait_for("EDIT TRANSACTION 1", "Record 2")
    terminal.type("a letter O")
    terminal.press("Down", "Down", "Down", "Bin", "Down", "BSpace", "0", "Enter")
    terminal.wait_for('"Bin" is not NAME=VALUE', "a letter O")
    terminal.press("Up", "=A", "Enter")
    terminal.wait_for("Edited transaction 1.")
    terminal.press("1", "Enter")
    terminal.wait_for("CONFIRM RETRY")
    terminal.type("mended\n")
    terminal.wait_for("Retried 1 transaction.", "Nothing is failed")

    site.wait_for_state(2, "done")
    assert site.show(1)["records"] == [{"Quantity": "1", "Bin": "A"}, {"Quantity": "60"}]
    assert repairs(site, 1) == [("edit", "a letter O"), ("retry", "mended")]


def test_an_edit_of_two_records_changes_neither_if_one_is_refused(site, terminal):
    post(site, issue("BOLT", "1", "6O"))
    terminal.menu().press("f")
    terminal.wait_for(row(1, "failed", "ISS", "BOLT"))
    terminal.press("2", "Enter")
    terminal.wait_for("EDIT TRANSACTION 1", "Record 2")
    terminal.press("Down", "X", "Down", "0", "Down", "Down", "Down", "N" * 300 + "=1", "Enter")
    terminal.wait_for("record 2: a field's name is longer")
    shown = site.show(1)
    assert (shown["key"], shown["records"]) == ("BOLT", [{"Quantity": "1"}, {"Quantity": "6O"}])
    assert repairs(site, 1) == []


def test_work_in_doubt_is_resolved_from_its_own_panel(site, terminal):
    site.script("print.sh", "kill -KILL $$")
    program = {"program": "PRINT", "transactions": ["ISS"], "command": ["./print.sh"]}
    site.configure(N37=[{**program, "after_crash": "hold"}])
    post(site, issue("LABEL", "1"))
    terminal.menu().press("f")
    terminal.wait_for(row(1, "in_doubt", "ISS", "LABEL"))
    terminal.press("5", "Enter")
    terminal.wait_for("DISPLAY TRANSACTION", "in_doubt")
    terminal.press("v")
    terminal.wait_for("CONFIRM RESOLVE")
    terminal.type("it was printed\n")
    terminal.wait_for("Resolved 1 transaction.", re.compile(r"State.*: +done"))
    assert repairs(site, 1) == [("resolve", "it was printed")]


def test_work_is_held_released_and_skipped_from_its_queue(site, terminal):
    site.stream([issue("A", "1"), issue("B", "2")])
    terminal.menu().press("6", "Enter")
    terminal.wait_for("Left on MPASYNCMSGQ: 2 waiting", row("ISS", "A", "Quantity=1"))
    for option, action, past in ("3", "HOLD", "Held"), ("6", "RELEASE", "Released"):
        terminal.press("Home", option, "Enter")
        terminal.wait_for(f"CONFIRM {action}")
        terminal.type("why\n")
        terminal.wait_for(f"{past} 1 transaction.")
    terminal.press("Home", "4", "Enter")
    terminal.wait_for("cannot be retried")
    terminal.press("Enter")
    terminal.wait_for("Skipped 1 transaction.")
    terminal.press("h")
    terminal.wait_for("CONFIRM HOLD OF MPASYNCMSGQ")
    terminal.type("stocktaking\n")
    terminal.wait_for("MPASYNCMSGQ is held.", "stocktaking")
    assert repairs(site, 1) == [("hold", "why"), ("release", "why"), ("skip", None)]
    assert site.show(2)["state"] == "waiting"


def test_a_queue_pages_both_ways_from_a_position(site, terminal):
    # Another queue's work makes a gap that the way back has to cross.
    mine = [issue(f"K{n}", "1") for n in range(600)]
    site.stream([*mine[:300], *[issue("", "1", type="OTH")] * 2000, *mine[300:]])
    terminal.menu().press("6", "Enter")
    terminal.wait_for(row("K0"))
    position(terminal, 2301)
    terminal.wait_for(row("K300"))
    terminal.press("PPage")
    keys = [int(n) for n in re.findall(r" K(\d+) ", terminal.wait_for(row("K299")))]
    assert len(keys) > 5 and keys == list(range(300 - len(keys), 300))
    terminal.press("NPage")
    assert " K299 " not in terminal.wait_for(row("K300"))
    position(terminal, 9999)
    assert "Nothing waits" not in terminal.wait_for("None from 9999 on")
    terminal.press("PPage")
    terminal.wait_for(row("K599"))


def test_a_master_file_pages_both_ways_from_a_key(site, terminal):
    post(site, *(issue(f"K{n:03}", str(n)) for n in range(100)))
    terminal.menu().press("m")
    terminal.wait_for("MASTER FILES", "STOCK")
    terminal.press("5", "Enter")
    terminal.wait_for(row("K000", 0))
    position(terminal, "K05")
    assert "K049" not in terminal.wait_for(row("K050", 50))
    terminal.press("PPage")
    terminal.wait_for(row("K045", 45), row("K049", 49))
    position(terminal, "Z")
    terminal.wait_for("No records")
    terminal.press("PPage")
    terminal.wait_for(row("K099", 99))
    terminal.press("5", "Enter")
    terminal.wait_for("DISPLAY RECORD", re.compile(r"Value.*: +99"))


def test_a_record_leads_to_its_history_and_that_to_a_purged_transaction(site, terminal):
    site.run("load", "STOCK", "--file=-", "--reason=opening", input="key,value\nA,0\n")
    others = [issue(f"B{n}", "1") for n in range(5000)]  # the older changes are far back
    post(site, *(issue("A", str(n)) for n in range(1, 31)), *others, issue("A", "77"))
    site.run("purge", "--days", 0)
    terminal.menu().press("m")
    terminal.wait_for("MASTER FILES", "STOCK")
    terminal.press("5", "Enter")
    terminal.wait_for(row("A", 77))
    terminal.press("8", "Enter")
    screen = terminal.wait_for("RECORD HISTORY", "STOCK A", row("POST", "30 -> 77"), "29 -> 30")
    assert screen.index("30 -> 77") < screen.index("29 -> 30")
    position(terminal, site.show(2)["changes"][0]["entry"])
    assert "2 -> 3" not in terminal.wait_for(" 1 -> 2", row("load 1", "added 0 (opening)"))
    terminal.press("Down", "Down", "5", "Enter")
    terminal.wait_for("that is a load")
    terminal.press("F12", "PPage")
    terminal.wait_for(" 2 -> 3", " 9 -> 10")
    terminal.press("Home")
    terminal.wait_for("30 -> 77")
    terminal.press("5", "Enter")
    terminal.wait_for("DISPLAY TRANSACTION", "5031", "comes from the journal")
    terminal.press("End")
    terminal.wait_for("STOCK A  30 -> 77")


def test_a_row_of_a_logical_file_has_the_history_of_its_record(site):
    layout = {"layout": "L", "fields": [{"name": name, "width": 4} for name in ("Id", "Town")]}
    site.configure(
        layouts=[layout],
        master_files=[{"file": "SHOPS", "layout": "L", "key": ["Id"]}],
        logical_files=[{"file": "BYTOWN", "over": "SHOPS", "key": ["Town"]}],
    )
    for town in "York", "Bath":
        site.run("load", "SHOPS", "--file=-", input=f"Id,Town\nS1,{town}\n")
    with Terminal(site) as terminal:
        terminal.menu().press("m")
        terminal.wait_for("MASTER FILES", "BYTOWN")
        terminal.press("5", "Enter")
        terminal.wait_for("BYTOWN", "Bath")
        terminal.press("5", "Enter")
        terminal.wait_for("DISPLAY RECORD", "Bath")
        terminal.press("h")
        terminal.wait_for("RECORD HISTORY", "SHOPS S1", "Town: York -> Bath")


def test_workers_messages_history_and_the_log_are_shown(site, terminal):
    post(site, *(issue(f"K{n}", "1") for n in range(1, 41)), issue("BAD", "x"))
    terminal.resize(100, 40)
    terminal.menu().press("5", "Enter")
    pid = site.monitor("MPASYNCMON")["workers"][0]["pid"]
    terminal.wait_for(row(pid, "idle", "POST", "Y"), "Left: 1 failed")
    terminal.press("l")
    terminal.wait_for("DISPLAY LOG", re.compile("transaction 41:.*not a number"))
    terminal.press("F12", "F12", "c")
    screen = terminal.wait_for("posted K40", "not a number")
    assert screen.index("not a number") < screen.index("posted K40")
    terminal.press("5", "Enter")
    terminal.wait_for("DISPLAY TRANSACTION", re.compile(r"Quantity.*: +x"), "attempt: failed")
    terminal.press("F12")
    terminal.wait_for("COMPLETION MESSAGES")
    position(terminal, 3)
    terminal.wait_for(row("posted K1"))
    terminal.press("PPage")
    terminal.wait_for(row("posted K4"))


def test_the_reference_data_is_shown_as_it_is_in_force(site, terminal):
    site.start()
    configure(site, dedicated="N")
    terminal.menu().press("n")
    terminal.wait_for(row("(none)", "ORPHANQ"), "refdata.cfg has changed", "refdata.cfg:")
    terminal.press("p")
    terminal.wait_for(row("POST", "ISS", "MPASYNCMSGQ", "Y"))
    site.run("reload")
    terminal.press("F5")
    assert "has changed" not in terminal.wait_for("Y, N pending", "next initiated")
    terminal.press("5", "Enter")
    assert "secret" not in terminal.wait_for("DISPLAY PROGRAM", "./post.py")


def test_wide_characters_line_up_and_controls_stay_text(site, terminal):
    control = "a\x1b[2J\nb"
    site.stream([issue("部品箱", "1"), issue("abcdef", "2"), issue("x", control)])
    terminal.resize(120, 24)
    terminal.menu().press("6", "Enter")
    lines = terminal.wait_for(r"a\x1b[2J\nb").split("\n")
    wide, narrow = (next(s for s in lines if key in s) for key in ("部品箱", "abcdef"))
    assert wide.index("Quantity") + 3 == narrow.index("Quantity")

    terminal.press("Down", "Down", "2", "Enter")
    terminal.wait_for("EDIT TRANSACTION 3")
    terminal.press("Down", "箱", "Enter")
    terminal.wait_for("Edited transaction 3.")
    edited = site.show(3)
    assert (edited["key"], edited["records"]) == ("x箱", [{"Quantity": control}])


def test_a_wide_file_says_what_is_left_out_and_its_record_lines_up(site):
    names = ["Id", *(f"A_RATHER_LONG_FIELD_NAME_{n:02}" for n in range(29))]
    layout = {"layout": "L", "fields": [{"name": name, "width": 4} for name in names]}
    site.configure(layouts=[layout], master_files=[{"file": "WIDE", "layout": "L"}])
    site.run("load", "WIDE", "--file=-", input=",".join(["abcd"] * 30) + "\n")
    with Terminal(site) as terminal:
        terminal.menu().press("m")
        terminal.wait_for("MASTER FILES", "WIDE")
        terminal.press("5", "Enter")
        screen = terminal.wait_for("abcd", "more columns")
        assert f"{30 - screen.count('abcd')} more columns" in screen
        terminal.press("5", "Enter")
        screen = terminal.wait_for("DISPLAY RECORD", "NAME_03")
        assert len({line.index("abcd") for line in screen.splitlines() if "abcd" in line}) == 1


def test_a_person_finishes_remote_work(site, terminal):
    start_remote(site)
    site.submit("ORDER", "A", amount="900")
    terminal.menu().press("6", "Enter")
    terminal.wait_for(row("APPROVE", "A", "amount=900"))
    (step,) = (each["id"] for each in site.json_lines("list", "--type", "APPROVE", "--key", "A"))
    terminal.press("8", "Enter")
    terminal.wait_for(f"FINISH TRANSACTION {step}", "amount=900")
    terminal.press("Enter")
    terminal.wait_for("type the outcome")
    terminal.press("done", "Down", "fine", "Enter")
    terminal.wait_for("declares the output approved", "answer again")
    assert site.show(step)["state"] == "waiting"
    terminal.press("Down", "approved=Y", "Enter")
    terminal.wait_for(f"Transaction {step} is done.")
    shown = site.show(step)
    assert (shown["message"], shown["outputs"], shown["attempts"]) == ("fine", {"approved": "Y"}, 1)
