"""The README's first handler."""

import txnmon


def receive(txn):
    stock = txn.get("STOCK", txn.key) or {"Item": txn.key, "Balance": 0}
    stock["Balance"] += sum(int(record["Quantity"]) for record in txn.records)
    txn.put("STOCK", stock)
    return f"{txn.key} is now {stock['Balance']}"


txnmon.serve(receive)
