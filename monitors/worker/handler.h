/* The three kinds of handler, behind one table. Each call blocks as long as the handler does. */
#pragma once

#include "monitors/worker/attempt.h"

/* An error here means that the program is unavailable, and that no transaction is to blame. */
#define HANDLER_ERROR g_quark_from_static_string("txnmon-handler")

struct handler_kind {
    /* The program is borrowed until `close`. NULL on an error. */
    void *(*open)(const struct program *program, GError **error);

    /*
     * Gives the attempt its ending. False on an error, when the transaction was not begun; or with
     * none, when this process is about to exit in the middle of it.
     */
    bool (*run)(void *handler, struct attempt *attempt, GError **error);

    void (*close)(void *handler);
};

extern const struct handler_kind MODULE_KIND;
extern const struct handler_kind COPROCESS_KIND;
extern const struct handler_kind COMMAND_KIND;
