#include "one/users.h"

int
one_authenticate(const char *name, const char *secret, int seconds, bool *is_admin, GError **error)
{
    g_autoptr(one_t) one = one_open(seconds, error);

    if (!one) {
        return -1;
    }
    one_set_credentials(one, name, secret);
    one_set_deadline(one, deadline_in(seconds));

    g_autoptr(xmlDoc) self = one_call_xml(one, error, "USER", "one.user.info", "i", -1);
    int id = xml_int(xmlDocGetRootElement(self), "ID", -1);

    if (self && id < 0) {
        error_set(error, ERROR_UNKNOWN, "oned's description of the user has no id");
    }
    g_autoptr(GError) denied = NULL;
    g_autofree char *status = id >= 0 ? one_call(one, &denied, "one.zone.raftstatus", "") : NULL;

    *is_admin = status != NULL;
    if (denied && !error_is(denied, ERROR_FAILED)) {
        g_propagate_error(error, g_steal_pointer(&denied));
        return -1;
    }
    return id;
}

static char *
digest_at(const xmlNode *node, const char *path)
{
    g_autofree char *text = xml_text(node, path);

    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text ? text : "", -1);
}

static json_t *
parse_user(const xmlNode *node)
{
    g_autofree char *name = xml_text(node, "NAME");
    g_autofree char *password = digest_at(node, "PASSWORD");
    json_t *groups = json_array();
    json_t *tokens = json_object();

    XML_FOR_EACH (group, node, "GROUPS/ID") {
        json_array_append_new(groups, json_integer(xml_int(group, "", -1)));
    }
    XML_FOR_EACH (token, node, "LOGIN_TOKEN") {
        g_autofree char *digest = digest_at(token, "TOKEN");
        g_autofree char *expires = xml_text(token, "EXPIRATION_TIME");

        json_object_set_new(
            tokens, digest,
            json_pack("{s:I, s:i}", "expires",
                      (json_int_t)(expires ? g_ascii_strtoll(expires, NULL, 10) : 0), "group",
                      xml_int(token, "EGID", -1)));
    }
    return json_pack("{s:o, s:b, s:o, s:s, s:o}", "name", json_text(name), "enabled",
                     xml_int(node, "ENABLED", 0), "groups", groups, "password", password, "tokens",
                     tokens);
}

json_t *
one_read_users(struct one *one, GError **error)
{
    g_autoptr(xmlDoc) pool = one_call_xml(one, error, "USER_POOL", "one.userpool.info", "");
    g_autoptr(json_t) users = json_object();

    XML_FOR_EACH (node, xmlDocGetRootElement(pool), "USER") {
        g_autofree char *id = g_strdup_printf("%d", xml_int(node, "ID", -1));

        json_object_set_new(users, id, parse_user(node));
    }
    return pool && (json_object_size(users) ||
                    fail(error, ERROR_UNKNOWN,
                         "oned lists no users; give onefabricd oneadmin's credentials"))
               ? g_steal_pointer(&users)
               : NULL;
}

bool
one_create_group(struct one *one, const char *name, GError **error)
{
    g_autofree char *reply = one_call(one, error, "one.group.allocate", "s", name);

    return reply != NULL;
}
