"""The outcome `rejected`, a batch's rejected rows, and a long handler's progress and stop."""

import csv
import io
import json
import random

import pytest

from support.clerks import build_cobol
from support.site import PYTHON
from support.waiting import wait_until

# Each handler writes, rejects an Amount above 100, and for the key LONG works until it is stopped.
MODULE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <txnmon.h>
#include <unistd.h>
enum txnmon_outcome txnmon_program_process(void *state, txnmon_txn *txn)
{
    const char *key = txnmon_txn_key(txn);
    if (!strcmp(key, "LONG")) {
        while (txnmon_txn_set_progress(txn, 1, 4, "pricing"), !txnmon_txn_stopping(txn))
            usleep(2000);
        return TXNMON_RETRY;
    }
    const char *amount = txnmon_txn_field(txn, 0, "Amount");
    const char *before = txnmon_txn_read(txn, "SUMS", key);
    char sum[TXNMON_DECIMAL_SIZE];
    txnmon_decimal_add(sum, before ? before : "0", amount);
    txnmon_txn_write(txn, "SUMS", key, sum);
    txnmon_txn_set_output(txn, "limit", "100");
    txnmon_txn_set_message(txn, "declined");
    return atoi(amount) > 100 ? TXNMON_REJECTED : TXNMON_DONE;
}
"""
FUNCTION = """
import os, time, txnmon
def handle(txn):
    while txn.key == "LONG":
        txn.set_progress(1, 4, "pricing")
        if txn.stopping():
            raise txnmon.Retry()
        time.sleep(0.002)
    amount = float(txn.records[0]["Amount"])
    txn.write("SUMS", txn.key, int(txn.read("SUMS", txn.key) or 0) + int(amount))
    txn.outputs["limit"] = 100
    if amount > 100 and not os.path.exists("raised"):
        txn.submit("PAY", {"Amount": 1}, key="FOLLOW-ON")
        raise txnmon.Rejected(txn.records[0].get("Why") or "declined")
txnmon.serve(handle)
"""
RESIDENT = """
IDENTIFICATION DIVISION.
PROGRAM-ID. COBOLPAY.
DATA DIVISION.
WORKING-STORAGE SECTION.
01 AMOUNT PIC 9(5).
LINKAGE SECTION.
COPY TXNMON.
PROCEDURE DIVISION USING TXNMON-TXN.
    IF TXNMON-KEY = "LONG"
        PERFORM UNTIL TXNMON-STOPPING
            CALL "TXNMON-SET-PROGRESS" USING 1 4 "pricing"
            CALL "CBL_GC_NANOSLEEP" USING 2000000
            CALL "TXNMON-CHECK-STOP"
        END-PERFORM
        SET TXNMON-RETRY TO TRUE GOBACK
    END-IF
    CALL "TXNMON-GET-FIELD" USING 1 "Amount" AMOUNT
    CALL "TXNMON-WRITE" USING "SUMS" TXNMON-KEY AMOUNT
    CALL "TXNMON-SET-OUTPUT" USING "limit" "100"
    CALL "TXNMON-SET-MESSAGE" USING "declined"
    IF AMOUNT > 100 SET TXNMON-REJECTED TO TRUE ELSE SET TXNMON-DONE TO TRUE END-IF
    GOBACK.
"""
COMMAND = """
while [ "$TXNMON_KEY" = LONG ]; do
    echo progress 1 4 pricing >&3
    echo stopping >&3; read answer <&3
    [ "$answer" = no ] || exit 75
    sleep 0.01
done
[ "$TXNMON_FIELD_AMOUNT" -le 100 ] || { echo declined; exit 10; }
"""
PYTHON_PAY = {"coprocess": [*PYTHON, "pay.py"], "dedicated": "Y"}


def start(site, handler=None, name="PAY", **settings):
    site.write("pay.py", FUNCTION)
    program = {"program": name, "transactions": ["PAY"], **(handler or PYTHON_PAY), **settings}
    site.configure(N37=[program])
    site.start()


def start_kind(site, kind, **settings):
    name, handler = "PAY", PYTHON_PAY
    if kind == "module":
        site.build_module("pay.so", MODULE)
        handler = {"module": "pay.so", "dedicated": "Y"}
    elif kind == "cobol":
        name, handler = "COBOLPAY", {"module": "pay.so"}
        site.write("pay.cob", RESIDENT)
        build_cobol(site, "pay.cob", "-free")
    elif kind == "command":
        site.script("pay.sh", COMMAND)
        handler = {"command": ["./pay.sh"], "rejected_status": 10}
    elif kind == "lines":
        handler = {**PYTHON_PAY, "environment": ["TXNMON_EXTENSION="]}
    start(site, handler, name, **settings)


def outcomes(site, id):
    return [event["outcome"] for event in site.show(id)["history"] if "outcome" in event]


def submit_file(site, name, *options, status=0):
    return site.run("submit", "PAY", "--file", name, "--key-field", "Card", *options, status=status)


@pytest.mark.parametrize("kind", ["module", "python", "lines", "cobol", "command"])
def test_each_kind_of_handler_rejects_reports_progress_and_stops_when_asked(site, kind):
    start_kind(site, kind, retries=0)
    first = site.submit("PAY", "A", "--wait", Amount=500, status=4)
    site.submit("PAY", "A", "--wait", Amount=7)
    shown = site.show(first)
    assert (shown["state"], shown["message"]) == ("rejected", "declined")
    if kind != "command":
        assert shown["outputs"] == {"limit": "100"}
        assert site.master("SUMS") == {"A": "7"}
    assert len(site.list()) == 2
    assert site.json("health")["faults"] == []

    id = site.submit("PAY", "LONG")
    assert wait_until(lambda: site.show(id).get("progress")) == {"done": 1, "total": 4, "text": "pricing"}
    assert "1 of 4 (25%): pricing" in site.text("show", id)
    site.run("stop", "--immediate")
    assert (site.show(id)["state"], outcomes(site, id)) == ("waiting", ["stopped"])


def test_a_handler_is_asked_to_stop_before_its_timeout(site):
    start_kind(site, "module", retries=0, timeout=2)
    id = site.submit("PAY", "LONG")
    assert wait_until(lambda: outcomes(site, id))[0] == "stopped"
    assert site.show(id)["state"] != "failed"


def test_an_interrupt_lets_a_handler_that_heeds_it_clean_up(site):
    site.script("pay.sh", COMMAND.replace("exit 75", "{ sleep 0.05; touch cleaned; exit 75; }"))
    start(site, {"command": ["./pay.sh"]}, after_crash="retry")
    id = site.submit("PAY", "LONG")
    wait_until(lambda: site.show(id).get("progress"))
    site.run("interrupt", id)
    assert site.show(id)["state"] == "failed" and (site.path / "cleaned").exists()


def test_rejections_within_a_claim_leave_exactly_the_other_writes(site):
    chance = random.Random(20)
    rows = [(f"K{chance.randrange(20)}", chance.randrange(1, 140)) for _ in range(3000)]
    site.write("day.csv", "Card,Amount\n" + "".join(f"{card},{amount}\n" for card, amount in rows))
    start_kind(site, "module")
    counts = json.loads(submit_file(site, "day.csv", "--wait", "--json", status=4).stdout)
    sums = {}
    for card, amount in rows:
        sums[card] = sums.get(card, 0) + (amount if amount <= 100 else 0)
    assert site.master("SUMS") == {card: str(sum) for card, sum in sums.items()}
    rejected = sum(amount > 100 for _, amount in rows)
    assert (counts["done"], counts["rejected"]) == (len(rows) - rejected, rejected)
    assert site.json("batches", 1)["rejected"] == rejected
    assert sum(monitor["rejected"] for monitor in site.status()["monitors"]) == rejected
    assert len(site.text("batches", 1, "--rejected").splitlines()) == rejected + 1
    night = site.json("end-of-day")
    assert (night["result"], night["rejected"]) == ("finished", rejected)
    site.run("reverse", "--batch", 1, "--reason", "test")
    assert site.master("SUMS") == {}


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["csv", "json"])
def test_rejected_rows_come_back_exactly_and_are_no_repeat(site, form):
    whys = ["=1+1", "'=x", "-A;@B", 'two\nlines, "é"', "\x1b[2J", "a\r\nb"]
    records = [{"Card": f"C{i}", "Amount": "500", "Why": why} for i, why in enumerate(whys)]
    site.write("day.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    start(site)
    submit_file(site, "day.jsonl", "--wait", status=4)
    text = site.text("batches", 1, "--rejected", *form)
    if not form:
        reasons = [row["txnmon_reason"] for row in csv.DictReader(io.StringIO(text, newline=""))]
        assert (reasons[0], reasons[2], reasons[4]) == ("'=1+1", "'-A;'@B", r"\x1b[2J")
    site.write("again", text)
    site.write("raised", "")
    assert "already loaded" in submit_file(site, "day.jsonl", status=1).stderr
    submit_file(site, "again", "--wait")
    assert [each["records"][0] for each in site.list("--batch", 2)] == records
    assert "already loaded as batch 2" in submit_file(site, "again", status=1).stderr


def test_a_corrected_row_takes_over_its_token_even_after_a_purge_and_an_import(site, make_site):
    def accepted(site, name, *options):
        result = submit_file(site, name, "--token-field", "Ref", "--json", *options)
        site.wait_idle()
        return json.loads(result.stdout)["accepted"]

    start(site)
    site.write("day.csv", "Card,Amount,Ref\nA,5,r1\nB,500,r2\nC,600,r3\nD,700,r4\n")
    assert accepted(site, "day.csv") == 4
    rows = site.text("batches", 1, "--rejected")
    site.write("rows.csv", rows)
    assert accepted(site, "rows.csv", "--dry-run") == 3
    assert accepted(site, "day.csv") == 0
    site.write("one.csv", "Card,Amount,Ref\nB,50,r2\n")
    assert (accepted(site, "one.csv"), accepted(site, "one.csv")) == (1, 0)
    site.write("done.csv", "Card,Amount,Ref,txnmon_reason\nA,6,r1,\n")
    assert "other content" in submit_file(site, "done.csv", "--token-field", "Ref", status=1).stderr
    site.run("verify")

    site.run("purge", "--days", 0)
    assert "3 of the 3" in site.run("batches", 1, "--rejected", status=1).stderr
    site.run("verify")
    copy = make_site()
    copy.write("pay.py", FUNCTION)
    copy.write("refdata.cfg", site.read("refdata.cfg"))
    copy.run("import", "-", input=site.text("export"))
    copy.start()
    assert copy.json("batches", 1)["rejected"] == 3
    copy.write("rows.csv", rows.replace("500", "50").replace("600", "60"))
    assert accepted(copy, "rows.csv") == 2
    assert copy.master("SUMS") == {"A": "5", "B": "50", "C": "60"}


def test_a_night_whose_own_work_is_rejected_says_so_and_finishes(site):
    program = {"program": "P", "transactions": ["P"], "command": ["/bin/false"], "rejected_status": 1}
    site.configure(N37=[program], end_of_day={"run": ["P"]})
    site.start()
    report = site.text("end-of-day")
    assert "which was rejected" in report and "Rejected  1 transaction" in report


def test_a_status_that_cannot_mean_rejected_is_a_mistake(site):
    for handler, status, words in [
        ({"command": ["/bin/true"]}, 75, "asks for a retry"),
        ({"command": ["/bin/true"]}, 137, "125 at most"),
        ({"coprocess": ["/bin/cat"]}, 10, "is for a command"),
    ]:
        site.configure(N37=[{"program": "P", "transactions": ["P"], **handler, "rejected_status": status}])
        assert words in site.run("check", status=None).stderr


def test_a_program_whose_writes_were_all_rejected_counts_as_a_writer(site):
    start(site)
    load = "load", "SUMS", "--file=-", "--key-field=Card", "--value-field=Sum"
    site.run(*load, input="Card,Sum\nA,1\n")
    site.submit("PAY", "A", "--wait", Amount=500, status=4)
    site.submit("PAY", "A", "--after", 3600, Amount=7)
    assert "programs that write it" in site.run(*load, input="Card,Sum\nA,2\n", status=1).stderr
