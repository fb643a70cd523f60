#include "tools/connectors/line/link.h"

#include <openssl/ssl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "tools/connectors/line/traffic.h"
#include "txnlib/system/clock.h"

enum {
    CONNECT_MILLISECONDS = 2000,
    WRITE_MILLISECONDS = 5000,
    FAREWELL_MILLISECONDS = 2000,
    MOST_PINGS_UNANSWERED = 2,
    HANDSHAKE_SECONDS = 2,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(natsOptions, natsOptions_Destroy)

/* It is counted, since libnats tells of the close from a thread of its own, after link_free(). */
struct link {
    natsConnection *connection;
    int broken;
    char *claim_denial; /* how the server says that the line may not publish on its own subject */
    GError *cause;      /* set once, atomically */
};

G_DEFINE_QUARK(txnmon_link, link)

static enum link_code code_of(natsStatus status)
{
    return status == NATS_TIMEOUT || status == NATS_STALE_CONNECTION ? LINK_TIMED_OUT : LINK_FAILED;
}

/* libnats begins its text with a place in its own source, as "(conn.c:12): ". */
static const char *without_place(const char *text)
{
    const char *end = *text == '(' ? strstr(text, "): ") : NULL;
    return end ? end + strlen("): ") : text;
}

const char *link_cause(natsStatus status)
{
    if (status == NATS_MAX_PAYLOAD)
        return "a message is larger than the server's max_payload; raise that";
    natsStatus last;
    const char *text = nats_GetLastError(&last);
    return last == status && text && *text ? without_place(text) : natsStatus_GetText(status);
}

bool link_check(natsStatus status, const char *what, GError **error)
{
    if (status != NATS_OK)
        g_set_error(error, LINK_ERROR, code_of(status), "cannot %s: %s", what, link_cause(status));
    return status == NATS_OK;
}

void link_break(struct link *link, GError *error)
{
    if (g_atomic_pointer_compare_and_exchange(&link->cause, NULL, error))
        eventfd_write(link->broken, 1);
    else
        g_error_free(error);
}

static void clear(void *data)
{
    struct link *link = data;
    g_clear_error(&link->cause);
    g_free(link->claim_denial);
    close(link->broken);
}

static void on_closed(natsConnection *connection, void *data)
{
    const char *text;
    natsStatus status = natsConnection_GetLastError(connection, &text);
    if (status == NATS_STALE_CONNECTION)
        text = "the server missed its keep-alive";
    else if (!*text)
        text = natsStatus_GetText(status == NATS_OK ? NATS_CONNECTION_CLOSED : status);
    link_break(data, g_error_new(LINK_ERROR, code_of(status), "the connection was lost: %s", text));
    g_atomic_rc_box_release_full(data, clear);
}

/* The server tells of it after the fact, and drops the message or the subscription. */
static void take_denial(struct link *link, const char *denial)
{
    if (strstr(denial, LINK_CLAIM_INBOX) || strstr(denial, link->claim_denial))
        return;
    g_autofree char *text = g_strconcat("the server denies a subject: ", denial, NULL);
    problem_set(PROBLEM_DENIED, text);
    if (strstr(denial, "for Subscription"))
        link_break(link, g_error_new_literal(LINK_ERROR, LINK_FAILED, text));
}

static void on_error(natsConnection *connection, natsSubscription *subscription, natsStatus status,
                     void *data)
{
    (void)subscription;
    const char *denial;
    if (status == NATS_NOT_PERMITTED && natsConnection_GetLastError(connection, &denial) == status)
        take_denial(data, denial);
    else if (status == NATS_SLOW_CONSUMER)
        problem_set(PROBLEM_DROPPED,
                    "requests come faster than the site stores them; some were dropped");
    else
        g_printerr("%s\n", natsStatus_GetText(status));
}

/*
 * What libnats 3.4 leaves out of a TLS handshake: the server's name (SNI), and a limit on its time.
 * It gives no access to its connections, so this hooks each OpenSSL context that the process makes.
 */

/* The handshake of the last try ended because the server did not answer. */
static _Thread_local bool is_unanswered;

/* The socket blocks only during the handshake, so the limit has no effect afterwards. */
static void on_handshake(const SSL *given, int event, int result)
{
    SSL *connection = (SSL *)given;
    if (event == SSL_CB_HANDSHAKE_START) {
        /* It is NULL for a numeric address, which SNI does not allow. */
        char *host = X509_VERIFY_PARAM_get0_host(SSL_get0_param(connection), 0);
        if (host)
            SSL_set_tlsext_host_name(connection, host);
        struct timeval limit = {.tv_sec = HANDSHAKE_SECONDS};
        setsockopt(SSL_get_fd(connection), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    } else if (event == SSL_CB_CONNECT_EXIT) {
        is_unanswered = result <= 0 && SSL_get_error(connection, result) == SSL_ERROR_WANT_READ;
    }
}

static void on_context(void *context, void *item, CRYPTO_EX_DATA *items, int index, long number,
                       void *data)
{
    (void)item, (void)items, (void)index, (void)number, (void)data;
    SSL_CTX_set_info_callback(context, on_handshake);
}

/* Call it before each try to connect. */
static void tls_prepare(void)
{
    static int index = -1;
    if (index < 0)
        index = SSL_CTX_get_ex_new_index(0, NULL, on_context, NULL, NULL);
    is_unanswered = false;
}

static bool wants_tls(const struct settings *settings)
{
    for (char **url = settings->urls; *url; url++)
        if (g_ascii_strncasecmp(*url, "tls://", strlen("tls://")) == 0)
            return true;
    return settings->tls || settings->tls_ca || settings->tls_certificate;
}

/* The files are read for each connection, so a renewed one needs no restart. */
static bool set_security(natsOptions *options, const struct settings *settings, GError **error)
{
    /* libnats does not itself insist on TLS for a tls:// address. */
    if (wants_tls(settings) && !link_check(natsOptions_SetSecure(options, true), "use TLS", error))
        return false;
    if (settings->tls_ca &&
        !link_check(natsOptions_LoadCATrustedCertificates(options, settings->tls_ca),
                    "read the trusted certificates", error))
        return false;
    if (settings->tls_certificate &&
        !link_check(natsOptions_LoadCertificatesChain(options, settings->tls_certificate,
                                                      settings->tls_key),
                    "read the line's certificate and key", error))
        return false;
    return !settings->credentials ||
           link_check(natsOptions_SetUserCredentialsFromFiles(options, settings->credentials, NULL),
                      "use the credentials", error);
}

/*
 * Takes back %XX, unless some % begins no such thing. libnats puts the result between quotes in its
 * JSON as it is, so it is escaped for that.
 */
static char *decode(const char *start, const char *end)
{
    g_autofree char *plain = g_uri_unescape_segment(start, end, NULL);
    if (!plain)
        plain = g_strndup(start, (size_t)(end - start));
    GString *text = g_string_new(NULL);
    for (const unsigned char *at = (const unsigned char *)plain; *at; at++)
        if (*at < ' ' || *at == '"' || *at == '\\')
            g_string_append_printf(text, "\\u%04x", *at);
        else
            g_string_append_c(text, (char)*at);
    return g_string_free(text, false);
}

/* libnats 3.4 does not decode the USER:PASSWORD or the TOKEN of a URL, so it gets them apart. */
static natsStatus set_server(natsOptions *options, const char *url)
{
    const char *scheme_end = strstr(url, "://");
    const char *login = scheme_end ? scheme_end + strlen("://") : url;
    const char *at = strrchr(login, '@');
    if (!at)
        return natsOptions_SetURL(options, url);
    const char *colon = memchr(login, ':', (size_t)(at - login));
    g_autofree char *address = g_strdup_printf("%.*s%s", (int)(login - url), url, at + 1);
    g_autofree char *user = decode(login, colon ? colon : at);
    g_autofree char *password = colon ? decode(colon + 1, at) : NULL;
    natsStatus status = password ? natsOptions_SetUserInfo(options, user, password)
                                 : natsOptions_SetToken(options, user);
    return status == NATS_OK ? natsOptions_SetURL(options, address) : status;
}

static natsStatus set_conduct(natsOptions *options, const struct settings *settings,
                              const char *url, struct link *link)
{
    g_autofree char *name = g_strconcat("txnmon ", settings->name, NULL);
    natsStatus status = set_server(options, url);
    if (status == NATS_OK)
        status = natsOptions_SetName(options, name);
    if (status == NATS_OK)
        status = natsOptions_SetAllowReconnect(options, false);
    if (status == NATS_OK)
        status = natsOptions_SetTimeout(options, CONNECT_MILLISECONDS);
    if (status == NATS_OK)
        status = natsOptions_SetWriteDeadline(options, WRITE_MILLISECONDS);
    if (status == NATS_OK)
        status = natsOptions_SetPingInterval(options, MAX(1, settings->keep_alive / MILLISECOND));
    if (status == NATS_OK)
        status = natsOptions_SetMaxPingsOut(options, MOST_PINGS_UNANSWERED);
    if (status == NATS_OK)
        status = natsOptions_SetSendAsap(options, true);
    if (status == NATS_OK)
        status = natsOptions_SetErrorHandler(options, on_error, link);
    return status == NATS_OK ? natsOptions_SetClosedCB(options, on_closed, link) : status;
}

static struct link *open_server(const struct settings *settings, const char *url, GError **error)
{
    g_autoptr(Link) link = g_atomic_rc_box_new0(struct link);
    link->broken = eventfd(0, EFD_CLOEXEC);
    link->claim_denial = g_strdup_printf("for Publish to \"%s\"", settings->call_subject);
    g_autoptr(natsOptions) options = NULL;
    tls_prepare();
    if (!link_check(link->broken < 0 ? NATS_SYS_ERROR : natsOptions_Create(&options),
                    "prepare the connection", error) ||
        !link_check(set_conduct(options, settings, url, link), "use the line's settings", error) ||
        !set_security(options, settings, error))
        return NULL;
    /* For on_closed(), which libnats calls only for a connection that was made. */
    g_atomic_rc_box_acquire(link);
    natsStatus status = natsConnection_Connect(&link->connection, options);
    if (status == NATS_OK)
        return g_steal_pointer(&link);
    if (is_unanswered)
        g_set_error(error, LINK_ERROR, LINK_TIMED_OUT,
                    "cannot connect: the TLS handshake timed out");
    else
        link_check(status, "connect", error);
    g_atomic_rc_box_release(link);
    return NULL;
}

/* It begins with any of the servers, so that lines spread over a cluster. */
struct link *link_open(const struct settings *settings, GError **error)
{
    int count = (int)g_strv_length(settings->urls);
    int first = g_random_int_range(0, count);
    struct link *link = NULL;
    for (int i = 0; !link && i < count; i++)
        link = open_server(settings, settings->urls[(first + i) % count],
                           i == count - 1 ? error : NULL);
    return link;
}

void link_free(struct link *link)
{
    if (!link)
        return;
    /* The server may drop what it has not yet passed on, and libnats closes without asking. */
    if (link->connection && link_holds(link, NULL))
        natsConnection_FlushTimeout(link->connection, FAREWELL_MILLISECONDS);
    natsConnection_Destroy(link->connection);
    g_atomic_rc_box_release_full(link, clear);
}

natsConnection *link_connection(const struct link *link)
{
    return link->connection;
}

int link_descriptor(const struct link *link)
{
    return link->broken;
}

bool link_holds(struct link *link, GError **error)
{
    const GError *cause = g_atomic_pointer_get(&link->cause);
    if (cause)
        g_propagate_error(error, g_error_copy(cause));
    return !cause;
}

bool link_confirm_subscription(struct link *link, const char *subject, natsStatus status,
                               GError **error)
{
    enum {
        CONFIRM_MILLISECONDS = 2000
    };
    natsConnection *connection = link_connection(link);
    if (status == NATS_OK)
        status = natsConnection_FlushTimeout(connection, CONFIRM_MILLISECONDS);
    const char *refusal;
    g_autofree char *denial = g_strdup_printf("for Subscription to \"%s\"", subject);
    if (status == NATS_OK && natsConnection_GetLastError(connection, &refusal) != NATS_OK &&
        strstr(refusal, denial))
        status = NATS_NOT_PERMITTED;
    g_autofree char *what = g_strconcat("subscribe to ", subject, NULL);
    return link_check(status, what, error);
}
