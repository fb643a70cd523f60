#include "monitors/worker/command_socket.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

#include "monitors/worker/message.h"
#include "txnlib/system/process.h"

enum {
    LONGEST_LINE = 4 * KIB
};

void command_socket_open(struct command_socket *socket)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        channel_abandon(g_strerror(errno));
    *socket = (struct command_socket){ends[0], ends[1], g_string_new(NULL)};
}

/* The words after "progress". */
static bool take_progress(txnmon_txn *txn, const char *words)
{
    g_auto(GStrv) parts = g_strsplit(words, " ", 3);
    guint count = g_strv_length(parts);
    guint64 numbers[2] = {0};
    for (guint i = 0; i < MIN(count, 2); i++)
        if (!g_ascii_string_to_unsigned(parts[i], 10, 0, INT64_MAX, &numbers[i], NULL))
            return false;
    txn->operations->set_progress(txn->attempt, numbers[0], numbers[1], count > 2 ? parts[2] : "");
    return true;
}

static void obey(const struct command_socket *socket, struct attempt *attempt, const char *line)
{
    txnmon_txn *txn = attempt_txn(attempt);
    if (g_str_equal(line, "stopping")) {
        const char *answer = txn->operations->is_stopping(attempt) ? "yes\n" : "no\n";
        send(socket->own, answer, strlen(answer), MSG_DONTWAIT | MSG_NOSIGNAL);
    } else if (g_str_has_prefix(line, "retry_after ")) {
        txn->operations->set_retry_after(attempt, line + strlen("retry_after "));
    } else if (!g_str_has_prefix(line, "progress ") ||
               !take_progress(txn, line + strlen("progress "))) {
        g_autofree char *excerpt = message_excerpt(message_bytes(line));
        fprintf(stderr,
                "a line on descriptor 3 is \"progress DONE TOTAL TEXT\", \"stopping\" or "
                "\"retry_after SECONDS\", so this "
                "is passed over: %s\n",
                excerpt);
    }
}

void command_socket_serve(struct command_socket *socket, struct attempt *attempt)
{
    char text[LONGEST_LINE];
    ssize_t size = socket->own < 0 ? -1 : recv(socket->own, text, sizeof text, MSG_DONTWAIT);
    if (size == 0)
        process_close(&socket->own);
    for (ssize_t i = 0; i < size; i++) {
        if (text[i] == '\n') {
            obey(socket, attempt, g_strstrip(socket->input->str));
            g_string_truncate(socket->input, 0);
        } else if (socket->input->len < LONGEST_LINE) {
            g_string_append_c(socket->input, text[i]);
        }
    }
}

void command_socket_close(struct command_socket *socket)
{
    process_close(&socket->own);
    process_close(&socket->command);
    g_string_free(socket->input, TRUE);
}
