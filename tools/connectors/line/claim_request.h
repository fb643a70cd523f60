/* The JSON of a remote worker's requests, and what the site does for each. */
#pragma once

#include "tools/connectors/line/settings.h"
#include "txnlib/json/member.h"

enum claim_verb {
    VERB_CLAIM,
    VERB_EXTEND,
    VERB_FINISH,
    VERB_GIVE_BACK,
    VERB_COUNT
};

/* The last word of its subject. */
const char *claim_verb_name(enum claim_verb verb);

/* Returns NULL, or why the request is refused, for the caller to free. The rest need it to pass. */
char *claim_request_check(enum claim_verb verb, json_object *request,
                          const struct settings *settings);

/* Blocks for up to `timeout` milliseconds, and gives TXNMON_TIMED_OUT if there is no work. */
enum txnmon_status claim_request_take(json_object *request, const struct settings *settings,
                                      txnmon_client *client, int timeout, txnmon_txn **txn);

/* Carries out any other verb. It returns the reply, for the caller to free. */
char *claim_request_apply(enum claim_verb verb, json_object *request,
                          const struct settings *settings, txnmon_client *client);
