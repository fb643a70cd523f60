#include "tools/connectors/line/settings.h"

#include "tools/connectors/store_name.h"
#include "txnlib/model/text.h"
#include "txnlib/system/clock.h"

static GStrv read_list(const struct connector *connector, const char *name)
{
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    const char *item;
    for (size_t i = 0; (item = txnmon_service_setting(connector->service, name, i)); i++)
        g_strv_builder_add(list, item);
    return g_strv_builder_end(list);
}

void settings_read(struct settings *settings, const struct connector *connector)
{
    *settings = (struct settings){
        .name = connector_text(connector, "name"),
        .urls = read_list(connector, "url"),
        .subject = connector_text(connector, "subject"),
        .call_subject = g_strconcat(connector_text(connector, "subject"), ".call", NULL),
        .transactions = read_list(connector, "transactions"),
        .claims = read_list(connector, "claims"),
        .credentials = connector_text(connector, "credentials"),
        .tls = g_strcmp0(connector_text(connector, "tls"), "true") == 0,
        .tls_ca = connector_text(connector, "tls_ca"),
        .tls_certificate = connector_text(connector, "tls_certificate"),
        .tls_key = connector_text(connector, "tls_key"),
        .keep_alive = (int64_t)(connector_number(connector, "keepalive") * SECOND),
        .stream = connector_text(connector, "stream"),
        .partitions = (unsigned)connector_number(connector, "partitions"),
        .replicas = (unsigned)connector_number(connector, "replicas"),
        .store = store_name(connector->service),
        .service = connector->service,
    };
    g_auto(GStrv) take = read_list(connector, "take");
    settings->take_count = g_strv_length(take);
    settings->take = g_new(unsigned, settings->take_count);
    for (unsigned i = 0; i < settings->take_count; i++)
        settings->take[i] = (unsigned)g_ascii_strtoull(take[i], NULL, 10);
}

void settings_release(struct settings *settings)
{
    g_strfreev(settings->urls);
    g_free(settings->call_subject);
    g_free(settings->store);
    g_free(settings->take);
    g_strfreev(settings->transactions);
    g_strfreev(settings->claims);
}

bool settings_list_has(GStrv types, const char *type)
{
    for (char **listed = types; *listed; listed++)
        if (text_same_name(*listed, type))
            return true;
    return false;
}
