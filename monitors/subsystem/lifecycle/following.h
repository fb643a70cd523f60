/*
 * A store that follows its journal changes underneath the features, whose memory is then stale.
 * They read it again only when somebody is about to look, at a cost that does not grow with the
 * backlog.
 */
#pragma once

#include "monitors/subsystem/lifecycle/subsystem.h"

/* Comes before anything reads the store or a feature. It does nothing if neither is stale. */
void following_refresh(struct subsystem *subsystem);
