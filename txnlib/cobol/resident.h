/* The COBOL program that this worker holds. A process has one run unit, and so one of these. */
#pragma once

#include "txnlib/client/txn.h"
#include "txnlib/model/limits.h"

/* TXNMON-TXN, as TXNMON.cpy declares it. Later releases may only append. */
struct txn_area {
    char outcome;
    char status;
    char id[18];
    char attempts[9];
    char record_count[9];
    char type[64];
    char key[1024];
    char rerun;
    char business_date[10];
    char stopping;
};

enum {
    STATUS_OK = '0',
    STATUS_NOT_FOUND = '1',
    STATUS_ERROR = '9',
};

struct resident {
    const txnmon_program *program; /* NULL in a program that no worker runs */
    bool is_main;                  /* see main_program.h */
    int (*process)(struct txn_area *area);
    int (*close)(void);
    txnmon_program *opening; /* only during TXNMON-OPEN */
    txnmon_txn *txn;         /* only during a transaction */
    struct txn_area area;
};

extern struct resident resident;

/* Calls an entry, which may be NULL. Gives its RETURN-CODE, or 1 if it was stopped. */
int resident_call(int (*entry)(void));

/* Calls the program for the transaction. False if it was stopped. */
bool resident_process(void);

/* Fails what is in hand, unless `cause` is NULL because it has failed, and leaves the program. */
_Noreturn void resident_stop(const char *cause);

/* Whether COBOL would take it for another key. */
static inline bool key_looks_padded(const char *key)
{
    return *key && key[strlen(key) - 1] == ' ';
}
#define KEY_LOOKS_PADDED "the key \"%.80s\" ends in a blank, which COBOL cannot tell from padding"
