#include "ones_tenants.h"

#include "command_line.h"
#include "one/objects.h"
#include "one/users.h"
#include "overview.h"
#include "util/text.h"

static bool
has_members(const json_t *users, int gid)
{
    const char *uid = NULL;
    json_t *user = NULL;

    json_object_foreach ((json_t *)users, uid, user) {
        if (json_has_number(json_at(user, "groups"), gid)) {
            return true;
        }
    }
    return false;
}

/* The id of the group of that name, or -1. */
static int
find_group(GHashTable *groups, const char *name)
{
    GHashTableIter iterator;
    void *id = NULL;
    void *own = NULL;

    g_hash_table_iter_init(&iterator, groups);
    while (g_hash_table_iter_next(&iterator, &id, &own)) {
        if (g_strcmp0(own, name) == 0) {
            return GPOINTER_TO_INT(id);
        }
    }
    return -1;
}

/* ONES's tenants are nobody in OpenNebula, and whoever has the same name there may have chosen it.
 * So each gets a group without members: NAME, or else NAME-2 and so on.  Returns its id, or -1. */
static int
find_empty_group(struct one *one, const json_t *users, const char *name, GError **error)
{
    g_autoptr(GHashTable) groups = one_read_names(one, ONE_GROUP, error);

    if (!groups) {
        return -1;
    }
    for (int number = 1;; number++) {
        g_autoptr(GString) candidate = g_string_new(name);

        if (number > 1) {
            g_string_append_printf(candidate, "-%d", number);
        }

        int gid = find_group(groups, candidate->str);

        if (gid < 0) {
            return one_create_group(one, candidate->str, error);
        }
        if (!has_members(users, gid)) {
            return gid;
        }
    }
}

/* Tells an operator who meant the namesake what to do; NULL if there is none. */
static char *
note_namesake(struct one *one, const json_t *users, const char *name, int gid)
{
    const char *uid = NULL;
    json_t *user = NULL;
    const char *kind = NULL;
    int namesake = -1;

    if (one_find(one, ONE_GROUP, name, &namesake, NULL) && namesake != gid) {
        kind = "group";
    }
    json_object_foreach ((json_t *)users, uid, user) {
        if (g_strcmp0(json_text_at(user, "name"), name) == 0) {
            kind = "user";
        }
    }
    if (!kind) {
        return NULL;
    }
    return g_strdup_printf(
        "It belongs to the empty group %d, not to OpenNebula's %s %s; to change that, run 'onefabric tenant update %s --%s %s'.",
        gid, kind, name, name, kind, name);
}

json_t *
ones_draft_create(struct call *call, const json_t *overview, GError **error)
{
    const json_t *values = call->values;
    const char *name = json_text_at(values, "tenantName");

    if (find_by(json_at(overview, "tenants"), "name", name)) {
        return refuse(call, 409, error, "tenant '%s' exists already", name);
    }
    /* It would be taken for the id of its owner. */
    if (text_matches("\\d+", name)) {
        return refuse(call, 400, error, "tenantName must not be only digits");
    }

    struct one *one = call->server->one;
    g_autoptr(json_t) users = one_read_users(one, error);

    if (!users) {
        return NULL;
    }

    int gid = find_empty_group(one, users, name, error);

    if (gid < 0) {
        return NULL;
    }

    g_autofree char *note = note_namesake(one, users, name, gid);
    g_autoptr(json_t) options =
        json_pack("{s:i, s:O*, s:O*}", "group", gid, "description", json_at(values, "description"),
                  "max_gpus", json_at(values, "maxGpusAllowed"));

    return json_pack("{s:s, s:s, s:o, s:s*}", "type", "TENANT_CREATE", "tenant", name, "command",
                     command_line_compose("tenant create", name, options), "note", note);
}

json_t *
ones_draft_delete(struct call *call, const json_t *overview, GError **error)
{
    const char *name = json_text_at(call->values, "name");

    if (!overview_tenant(call, overview, name, error)) {
        return NULL;
    }
    return json_pack("{s:s, s:s, s:o}", "type", "TENANT_DELETE", "tenant", name, "command",
                     command_line_compose("tenant delete", name, NULL));
}
