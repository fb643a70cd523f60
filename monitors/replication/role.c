#include "monitors/replication/role.h"

#include <sys/stat.h>
#include <unistd.h>

#include "txnlib/json/member.h"
#include "txnlib/store/disk/disk.h"
#include "txnlib/system/site.h"

static const char *const names[] = {
    [SITE_PRIMARY] = "primary",
    [SITE_STANDBY] = "standby",
    [SITE_DEPOSED] = "deposed",
};

const char *role_name(enum site_role role)
{
    return names[role];
}

struct role_file role_new(enum site_role role, const char *name)
{
    struct role_file file = {.role = role, .is_replicated = role == SITE_STANDBY};
    g_autofree char *token = g_uuid_string_random();
    g_strlcpy(file.token, token, sizeof file.token);
    g_strlcpy(file.name, name, sizeof file.name);
    return file;
}

void role_identify(const struct role_file *file, char id[STREAM_TEXT_SIZE])
{
    struct stat folder = {0};
    stat(".", &folder);
    g_snprintf(id, STREAM_TEXT_SIZE, "%.64s-%jx", file->token, (uintmax_t)folder.st_ino);
}

static bool copy_member(char *text, json_object *object, const char *name)
{
    const char *found = member_text(object, name);
    return found && g_strlcpy(text, found, STREAM_TEXT_SIZE) < STREAM_TEXT_SIZE;
}

bool role_read(struct role_file *file, GError **error)
{
    *file = (struct role_file){.exists = access(SITE_ROLE, F_OK) == 0};
    if (!file->exists)
        return true;
    g_autoptr(json_object) object = json_object_from_file(SITE_ROLE);
    while (file->role < SITE_DEPOSED && g_strcmp0(member_text(object, "role"), names[file->role]))
        file->role++;
    file->is_replicated = member_flag(object, "replicated");
    file->has_handed_over = member_flag(object, "handed_over");
    file->is_alone = member_flag(object, "alone");
    file->follows_loss = member_flag(object, "follows_loss");
    copy_member(file->seeding, object, "seeding");
    if (copy_member(file->name, object, "name") && copy_member(file->token, object, "token") &&
        copy_member(file->holder.id, object, "holder") &&
        copy_member(file->holder.name, object, "holder_name") &&
        copy_member(file->vouching, object, "vouching"))
        return true;
    g_set_error_literal(error, REPLICATION_ERROR, REPLICATION_REFUSED,
                        "the site's file \"" SITE_ROLE "\" is damaged. Remove it, and run \"txnmon "
                        "start --standby\"; \"txnmon takeover\" then makes this site the primary");
    return false;
}

bool role_write(struct role_file *file, GError **error)
{
    g_autoptr(json_object) object = json_object_new_object();
    member_add_text(object, "role", names[file->role]);
    member_add_text(object, "name", file->name);
    member_add_text(object, "token", file->token);
    member_add_text(object, "holder", file->holder.id);
    member_add_text(object, "holder_name", file->holder.name);
    member_add_flag(object, "replicated", file->is_replicated);
    member_add_flag(object, "handed_over", file->has_handed_over);
    member_add_flag(object, "alone", file->is_alone);
    member_add_flag(object, "follows_loss", file->follows_loss);
    member_add_text(object, "vouching", file->vouching);
    member_add_text(object, "seeding", file->seeding);
    g_autofree char *line = g_strconcat(member_line(object), "\n", NULL);
    file->exists = true;
    return disk_write_file(NULL, SITE_ROLE, (struct bytes){line, strlen(line)}, error);
}

void role_vouch(struct role_file *file, const char *vouching)
{
    file->follows_loss |= file->role != SITE_PRIMARY;
    file->role = SITE_PRIMARY;
    file->is_alone = true;
    file->is_replicated = false;
    g_autofree char *cut = g_strndup(vouching, STREAM_TEXT_SIZE - 4);
    g_autofree char *valid = g_utf8_make_valid(cut, -1);
    g_strlcpy(file->vouching, valid, sizeof file->vouching);
}
