/* The option with which a person does a remote program's transaction. */
#pragma once

#include "tools/menu/panel.h"

bool remote_ask(const struct action *action, struct form *form, GError **error);
bool remote_act(const struct action *action, GError **error);

#define FINISH_OPTION .ask = remote_ask, .act = remote_act, .singly = true
