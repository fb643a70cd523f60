/* What a store should hold, in plain arrays. It has no pointers, so a copy is a snapshot. */
#pragma once

#include "txnlib/store/ledger/ledger.h"
#include "txnlib/store/ledger/store.h"
#include "txnlib/store/tables/tokens.h"

enum {
    MOST_IDS = 8000,
    MOST_SEQS = 2 * MOST_IDS,
    MOST_BATCHES = 200,
    TYPES = 3,
    USERS = 2,
    TOKENS = 200,
    FILES = 2,
    KEYS = 24,
    FINGERPRINTS = 4,
};

/* Its text is spelled from its numbers, of which 0 is none. */
struct item {
    unsigned type;
    unsigned user;
    unsigned token;
    unsigned content; /* its key and its records */
    unsigned events;
    enum txnmon_state state;
    bool edited;
    bool purged;
    uint64_t batch;
    uint64_t seq;
    int64_t due;
};

struct model {
    uint64_t last_id;
    uint64_t last_seq;
    uint64_t purged_seq;
    uint64_t last_batch;
    struct item items[MOST_IDS]; /* by id */
    uint64_t completions[MOST_SEQS];
    struct {
        uint64_t first_id;
        uint64_t count;
        uint64_t skipped;
        uint64_t rejected;
        char fingerprint;
    } batches[MOST_BATCHES];
    struct token tokens[USERS][TOKENS]; /* a `number` of 0 is a token that is free */
    unsigned master[FILES][KEYS];
};

extern const char *const MODEL_TYPES[TYPES];
extern const char *const MODEL_FILES[FILES];

/* Text for a number: "" for 0, sometimes longer than a page, and sorted as the numbers are. */
const char *model_text(unsigned number);

/* The same, always short. */
const char *model_name(unsigned number);

/* Its records last until the next call. */
struct transaction model_transaction(const struct item *item);

/* Each asserts that the store says what the model says. */
void model_check_item(const struct model *model, struct store *store, uint64_t id);
void model_check_search(const struct model *model, struct store *store, GRand *random);
void model_check_master(const struct model *model, struct store *store, unsigned file);
void model_check_all(const struct model *model, struct store *store);
