/* A command's descriptor 3, to report progress, ask whether it is to stop, and name a delay. */
#pragma once

#include "monitors/worker/attempt.h"

struct command_socket {
    int own;     /* -1 once closed */
    int command; /* its end, for child_start() */
    GString *input;
};

void command_socket_open(struct command_socket *socket);

/* Obeys the lines that have come. It does not block. */
void command_socket_serve(struct command_socket *socket, struct attempt *attempt);

void command_socket_close(struct command_socket *socket);
