/* Tokens: a user's own names for submissions, which make it safe to send one again. */
#pragma once

#include "txnlib/model/transaction.h"

struct store;

struct token {
    enum token_kind {
        TOKEN_OF_TRANSACTION = 0, /* `number` is its id */
        TOKEN_OF_BATCH = 1,       /* `number` is the batch's */
        TOKEN_STAGED = 2,         /* `number` is its position in `stage` */
    } kind;
    uint64_t stage;
    uint64_t number;
    uint64_t digest;     /* of the content that it was given with */
    uint32_t purged_day; /* since 1970, once it is all that is left of its transaction; else 0 */
    bool was_rejected;   /* its transaction, which is purged: see tokens_is_of_rejected() */

    /* Of a staged one: the rejected transaction that has it back if the batch is abandoned. */
    struct {
        uint64_t id; /* or 0 */
        uint64_t digest;
        uint32_t purged_day;
    } former;
};

/* A token is TOKEN_STAGED only while its batch is being loaded. */
bool tokens_find(struct store *store, uint32_t uid, const char *text, struct token *token);

/* How a token is given, which decides whether reversed work still holds it. */
enum token_use {
    TOKEN_ALONE,        /* always: this may be a sender's late retry */
    TOKEN_WITH_BATCH,   /* unless that work's whole batch was reversed */
    TOKEN_ON_FOLLOW_ON, /* never: the parent is new work */
};

/* The same, but false for a token that may be given again. */
bool tokens_find_taken(struct store *store, uint32_t uid, const char *text, enum token_use use,
                       struct token *token);

/* Whether its transaction was rejected, so that a corrected row may take it over. */
bool tokens_is_of_rejected(struct store *store, const struct token *token);

/* For a row that has just been staged with the token of a rejected transaction. */
void tokens_keep_former(struct store *store, uint32_t uid, const char *text,
                        const struct token *former);

/* For a rejected transaction that has it, and is about to be purged. */
void tokens_note_rejected(struct store *store, uint32_t uid, const char *text);

/* It leads to what it was given to, unless that was reversed or rejected. */
bool tokens_lead_to(struct store *store, uint32_t uid, const char *text, enum token_kind kind,
                    uint64_t number);

void tokens_put(struct store *store, uint32_t uid, const char *text, const struct token *token);
void tokens_delete(struct store *store, uint32_t uid, const char *text);

/* Leaves the token as all that there is of a transaction that was purged at that time. */
void tokens_outlive(struct store *store, uint32_t uid, const char *text, int64_t purged_at);

/*
 * Looks through some tokens, and removes those that outlive a transaction purged before `time`.
 * It adds to `count`, and raises `latest` to the time of each. False when none can be left.
 */
bool tokens_expire(struct store *store, int64_t time, uint64_t *count, int64_t *latest);

/* A digest of the type, the key and the records. It is part of the format. */
uint64_t tokens_digest(const struct transaction *transaction);

/* The same for a batch, from its fingerprint. */
uint64_t tokens_digest_bytes(struct bytes bytes);

void tokens_open(struct store *store);
void tokens_close(struct store *store);
