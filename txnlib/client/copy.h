/* A client's copy of a stored transaction. */
#pragma once

#include "txnlib/client/client.h"

/* Reads one report, into a copy for the caller to free unless `txn` is NULL. */
enum txnmon_status copy_read(txnmon_client *client, struct reader *in, txnmon_txn **txn);

/* The same for a claim's text and the report that follows it. */
enum txnmon_status copy_read_claimed(txnmon_client *client, struct reader *in, txnmon_txn **txn);
