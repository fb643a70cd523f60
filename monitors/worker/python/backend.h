/* The Backend of txnlib/python/txnmon/_backend.py, as calls on an attempt in this process. */
#pragma once

#include "monitors/worker/python/objects.h"

#include "monitors/worker/worker.h"

/*
 * Its handler is _handler.py's function from a backend to an outcome, a message and outputs. An
 * exception from that is left set.
 */
extern const struct handler_kind PYTHON_KIND;

/* Call it once. It keeps the worker, which need not be open yet. */
bool backend_prepare(struct worker *worker);

/* Whether an exception has cut a call short. No attempt may follow that one. */
bool backend_is_interrupted(void);

/* A channel_wait_function. Other threads run meanwhile, and a signal's exception gives it up. */
bool backend_wait(int descriptor, short events, bool may_give_up);
