"""The benchmark's program as a coprocess: adds a movement to its item's balance."""

import json
import sys

while line := sys.stdin.readline():
    transaction = json.loads(line)
    item = transaction["key"]
    print(json.dumps({"read": "STOCK", "key": item}), flush=True)
    stored = json.loads(sys.stdin.readline())["value"]
    balance = int(stored or 0) + int(transaction["records"][0]["Quantity"])
    print(json.dumps({"write": "STOCK", "key": item, "value": str(balance)}))
    print(json.dumps({"outcome": "done"}), flush=True)
