/* The task that makes a site a standby: it gives it a store from which it can follow its stream. */
#pragma once

#include "monitors/maintenance/task.h"

task_function seed_standby;
