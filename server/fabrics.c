#include "fabrics.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "audit/audit.h"
#include "cache.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "picture.h"
#include "planes/infiniband/link.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/text.h"
#include "watch.h"

/* No name of a fabric begins so, and its file is not among those that are loaded. */
#define CANDIDATE ".candidate"

static json_t *
describe(const struct fabric *fabric, const char *status, const char *detail)
{
    return json_pack("{s:o, s:s, s:o, s:o, s:s, s:o}", "name", json_text(fabric->name), "backend",
                     fabric->backend == BACKEND_UFM ? "ufm" : "opensm", "url",
                     json_text(fabric->url), "clusters", json_text(fabric->clusters), "status",
                     status, "detail", json_text(detail));
}

static json_t *
list_links(GHashTable *inventory)
{
    json_t *links = json_object();
    GHashTableIter iterator;
    guid_t *guid = NULL;
    struct ib_port *port = NULL;

    g_hash_table_iter_init(&iterator, inventory);
    while (g_hash_table_iter_next(&iterator, (void **)&guid, (void **)&port)) {
        json_object_set_new(links, guid_format(*guid).text, json_boolean(port->active));
    }
    return links;
}

static json_t *
ask(const struct settings *settings, const struct fabric *fabric)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ib_link_t) link =
        ib_open(settings, fabric, deadline_in(settings->sync_timeout), &error);
    g_autoptr(ib_state_t) state = link ? link->backend->read(link, NULL, &error) : NULL;
    g_autoptr(GHashTable) inventory = state ? ib_inventory(link, &error) : NULL;

    if (!inventory || state->problem) {
        return describe(fabric, "degraded", inventory ? state->problem : error->message);
    }

    bool open = ib_default_membership(state) == MEMBER_FULL;
    json_t *answer = describe(
        fabric, open ? "fault" : "ok",
        open
            ? "its default partition is open, so nothing is isolated; make hosts limited members there"
            : NULL);
    json_t *pkeys = json_array();

    FOR_EACH (struct ib_partition, partition, state->partitions) {
        json_array_append_new(pkeys, json_integer(partition->pkey));
    }
    json_object_update_new(answer,
                           json_pack("{s:o, s:o}", "links", list_links(inventory), "pkeys", pkeys));
    return answer;
}

json_t *
fabrics_ask_all(const struct server *server)
{
    g_autoptr(GPtrArray) fabrics = fabrics_load();
    json_t *answers = json_array();

    FOR_EACH (struct fabric, fabric, fabrics) {
        json_array_append_new(answers, ask(server->settings, fabric));
    }
    return answers;
}

static char *
file_of(const char *name, const char *kind)
{
    g_autofree char *directory = location_expand(FABRICS_DIR);

    return g_strdup_printf("%s/%s.%s", directory, name, kind);
}

struct question {
    const struct settings *settings;
    const char *name;
};

static json_t *
ask_named(const void *pointer, GError **error G_GNUC_UNUSED)
{
    const struct question *question = pointer;
    g_autofree char *path = file_of(question->name, "conf");
    g_autoptr(fabric_t) fabric = fabric_load(path);

    return ask(question->settings, fabric);
}

json_t *
fabrics_ask(const struct server *server, const char *name, GError **error)
{
    g_autofree char *key = g_strconcat("fabric ", name, NULL);

    return cache_get(key, ask_named, &(struct question){server->settings, name}, error);
}

static json_t *
summarise(const json_t *answer)
{
    json_t *summary = json_copy((json_t *)answer);
    const json_t *links = json_at(answer, "links");

    json_object_set_new(summary, "ports",
                        links ? json_integer((json_int_t)json_object_size(links)) : json_null());
    json_object_del(summary, "links");
    json_object_del(summary, "pkeys");
    return summary;
}

json_t *
fabrics_list(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) fabrics = fabrics_load();
    g_autoptr(json_t) round = watch_latest(call->server);
    json_t *rows = json_array();

    FOR_EACH (struct fabric, fabric, fabrics) {
        g_autoptr(json_t) unasked = describe(fabric, "unknown", "this daemon has not asked it yet");
        const json_t *answer = picture_named(json_at(round, "fabrics"), fabric->name);

        json_array_append_new(rows, summarise(answer ? answer : unasked));
    }
    return json_pack("{s:o}", "fabrics", rows);
}

static void
remove_files(const char *name)
{
    static const char *const kinds[] = {"conf", "password", "ca", "breaker", "inventory"};

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *own = file_of(name, kinds[i]);
        g_autofree char *state =
            fabric_state_file(&(struct fabric){.name = (char *)name}, kinds[i]);

        g_unlink(own);
        g_unlink(state);
    }
}

/* The schema lets no value break out of its line.  No key that names a command or a file can be set
 * this way. */
static bool
write_files(const char *name, const json_t *wish, bool with_auth, GError **error)
{
    static const char *const keys[] = {"backend",         "url", "user", "clusters", "shared_pkeys",
                                       "subnet_managers", "auth"};
    static const char *const files[][2] = {{"password", "password_file"}, {"ca", "ca_file"}};
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *path = file_of(name, "conf");

    for (size_t i = 0; i < G_N_ELEMENTS(keys) - !with_auth; i++) {
        if (json_text_at(wish, keys[i])) {
            g_string_append_printf(text, "%s = \"%s\"\n", keys[i], json_text_at(wish, keys[i]));
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *file = file_of(name, files[i][0]);
        const char *content = json_text_at(wish, files[i][0]);

        if (content && !file_replace_with_mode(file, content, 0600, error)) {
            return false;
        }
        if (content) {
            g_string_append_printf(text, "%s = %s\n", files[i][1], file);
        }
    }
    return file_replace(path, text->str, error);
}

/* Two fabrics for one cluster would stop every boot there. */
static bool
check_clusters(struct one *one, const struct fabric *candidate, GError **error)
{
    g_autoptr(GPtrArray) fabrics = fabrics_load();
    g_autoptr(GHashTable) clusters = one_read_names(one, ONE_CLUSTER, error);
    g_autoptr(GList) ids = clusters ? g_hash_table_get_keys(clusters) : NULL;
    g_autoptr(GPtrArray) alone = g_ptr_array_new();

    g_ptr_array_add(alone, (void *)candidate);
    for (const GList *id = ids; id; id = id->next) {
        const char *cluster = g_hash_table_lookup(clusters, id->data);
        const struct fabric *other =
            fabrics_find(fabrics, GPOINTER_TO_INT(id->data), cluster, NULL);

        if (other && fabrics_find(alone, GPOINTER_TO_INT(id->data), cluster, NULL)) {
            return fail(error, ERROR_FAILED,
                        "the fabric %s serves cluster %s already; give each its own clusters",
                        other->name, cluster);
        }
    }
    return clusters != NULL;
}

/* Its ports in that PKey would join the tenant. */
static bool
check_pkeys(struct one *one, const json_t *pkeys, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(one, error);

    for (size_t i = 0; i < json_array_size(pkeys); i++) {
        const struct tenant *tenant =
            tenants_find_pkey(tenants, (int)json_integer_value(json_array_get(pkeys, i)));

        if (tenant) {
            return fail(error, ERROR_FAILED,
                        "the fabric has PKey 0x%04x, which is tenant %s's; renumber it there first",
                        tenant->pkey, tenant->name);
        }
    }
    return tenants != NULL;
}

/* It is tried by password, so that a refusal leaves no token behind. */
static json_t *
try_out(const struct server *server, const json_t *wish, GError **error)
{
    g_autofree char *path = file_of(CANDIDATE, "conf");
    g_autoptr(fabric_t) fabric =
        write_files(CANDIDATE, wish, false, error) ? fabric_load(path) : NULL;
    g_autoptr(json_t) answer = fabric ? ask(server->settings, fabric) : NULL;

    if (answer && !json_at(answer, "links")) {
        error_set(error, ERROR_USAGE, "%s",
                  json_text_at(answer, "detail") + (fabric->problem ? strlen(path) + 2 : 0));
        return NULL;
    }
    return answer && (!json_text_at(wish, "name") ||
                      (check_clusters(server->one, fabric, error) &&
                       check_pkeys(server->one, json_at(answer, "pkeys"), error)))
               ? summarise(answer)
               : NULL;
}

static json_t *
add_locked(const struct call *call, const json_t *wish, GError **error)
{
    const struct settings *settings = call->server->settings;
    const char *name = json_text_at(wish, "name");
    g_autofree char *path = name ? file_of(name, "conf") : NULL;
    g_autofree char *actor = server_actor(call->who.name);

    if (name &&
        (g_file_test(path, G_FILE_TEST_EXISTS) || g_str_equal(name, settings->ethernet_fabric))) {
        error_set(error, ERROR_FAILED,
                  "there is a fabric '%s' already; choose another name, or edit its file", name);
        return NULL;
    }

    g_autoptr(json_t) summary = try_out(call->server, wish, error);

    remove_files(CANDIDATE);
    json_object_set_new(summary, "name", json_text(name));
    if (!summary || json_is_true(json_at(wish, "dry_run"))) {
        return g_steal_pointer(&summary);
    }
    if (!write_files(name, wish, true, error)) {
        remove_files(name);
        return NULL;
    }
    audit_record(settings, actor, "setup", "done",
                 &(struct finding){.plane = INFINIBAND_PLANE,
                                   .host_id = -1,
                                   .vm_id = -1,
                                   .device = (char *)name,
                                   .wanted = "registered",
                                   .detail = (char *)json_text_at(wish, "url")});
    json_object_set_new(
        summary, "next",
        json_string(
            "run 'sudo onefabric setup', which copies it to the other front-ends and has hosts list their InfiniBand ports"));
    cache_flush();
    watch_look_again();
    return g_steal_pointer(&summary);
}

json_t *
fabrics_add(const struct call *call, const json_t *wish, GError **error)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/fabrics.lock");
    int lock = file_lock(path, deadline_in(call->server->settings->sync_timeout), error);
    json_t *summary = lock >= 0 ? add_locked(call, wish, error) : NULL;

    if (lock >= 0) {
        close(lock);
    }
    return summary;
}

json_t *
fabrics_register(struct call *call, GError **error)
{
    json_t *summary = fabrics_add(call, call->values, error);

    call->status = summary && json_at(summary, "next") ? 201 : 0;
    return summary;
}
