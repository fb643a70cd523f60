"""Posts transfers, as a coprocess. tests/crash/bank.py says what it writes."""

import json
import os
import sys
import time

RUNS = os.open("runs", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)


def send(**request):
    print(json.dumps(request), flush=True)


def read(file, key, absent):
    send(read=file, key=key)
    return json.loads(sys.stdin.readline())["value"] or absent


def add(account, amount):
    send(write="ACCOUNTS", key=account, value=str(int(read("ACCOUNTS", account, 0)) + amount))


for txn in map(json.loads, sys.stdin):
    id, key = str(txn["id"]), txn["key"]
    note = f"{id} {txn['attempts']} {txn['rerun']:d} {os.getpid()} {time.time()}"
    os.write(RUNS, f"\n{note};\n".encode())
    for record in txn["records"]:
        add(record["from"], -int(record["amount"]))
        add(record["to"], int(record["amount"]))
    send(write="POSTINGS", key=id, value=f"{read('POSTINGS', id, '')} {read('LATEST', key, 0)}")
    send(write="LATEST", key=key, value=id)
    if txn["id"] % 7 == 0:
        echo = {"from": "A0", "to": "A1", "amount": 1}
        send(submit={"type": "TRF", "key": "ECHO", "records": [echo]})
    send(outcome="retry" if txn["attempts"] == 1 and txn["id"] % 97 == 0 else "done")
