/* Reads all links of one leaf or spine in one login.  The memo is
 *
 *     {"hostname", "changes": [ID], "turn", "details": {PORT: {"total", "turn", "counts"}}}
 *
 * A port's own counters cost a request, so they are read again only once its total has moved. */
#include "planes/ethernet/link_changes.h"
#include "planes/ethernet/link_ports.h"
#include "planes/ethernet/session.h"
#include "planes/ethernet/steps.h"
#include "planes/spines.h"
#include "util/each.h"

#define MOST_PORTS_IN_DETAIL 32

struct leaf_link_reading {
    const struct link_request *request;
    struct leaf_session *session;
    deadline_t deadline;
    struct leaf_links links;
    GPtrArray *ports; /* Their names: the wired ones in the request's order, then the uplinks. */
    json_t *details;  /* As in the memo. */
    json_t *changes;  /* From link_changes_parse(), or NULL. */
};

/* For what the links can be judged without.  Only a leaf that is lost fails the reading. */
static bool
can_go_on(const struct leaf_link_reading *self, const GError *cause, GError **error)
{
    if (cause && (error_is(cause, ERROR_RETRY) || deadline_passed(self->deadline))) {
        g_propagate_error(error, g_error_copy(cause));
        return false;
    }
    return true;
}

static bool
read_totals(struct leaf_link_reading *self, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_auto(GStrv) output = leaf_session_run(
        self->session, (const char *const[]){LINK_TOTALS_COMMAND, NULL}, self->deadline, &cause);

    if (!can_go_on(self, cause, error)) {
        return false;
    }
    if (!output || !leaf_links_add_kernel(&self->links, output[0], &cause)) {
        self->links.no_totals = g_strdup(cause->message);
    }
    return true;
}

static bool
read_modules(struct leaf_link_reading *self, GError **error)
{
    g_autoptr(GError) cause = NULL;

    self->links.modules = leaf_session_read_state(self->session, "platform/transceiver", "detail",
                                                  self->deadline, &cause);
    return can_go_on(self, cause, error);
}

static bool
read_changes(struct leaf_link_reading *self, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *revisions =
        self->session->api->list_revisions(&self->session->nvue, self->deadline, &cause);

    self->changes = revisions ? link_changes_parse(revisions) : NULL;
    return can_go_on(self, cause, error);
}

/* One that has its name from DHCP must be asked, which only the reading of spines is worth. */
static bool
read_hostname(const struct leaf_link_reading *self, GError **error)
{
    json_t *name = json_at(self->links.tree->root, "system/hostname");
    g_autoptr(json_t) system = NULL;
    g_autoptr(GError) cause = NULL;

    if (!name && *settings_text(self->request->settings, SPINES_KEY)) {
        system = leaf_session_read_state(self->session, "system", NULL, self->deadline, &cause);
        name = json_at(system, "hostname");
    }
    if (name) {
        json_object_set(self->request->memo, "hostname", name);
    }
    return can_go_on(self, cause, error);
}

static void
list_ports(const struct leaf_link_reading *self)
{
    const char *name = NULL;
    json_t *live = NULL;

    FOR_EACH_VALUE (struct link_port, port, self->request->ports) {
        g_ptr_array_add(self->ports, port->wire->switch_port);
    }
    json_object_foreach (self->links.interfaces, name, live) {
        if (!g_ptr_array_find_with_equal_func(self->ports, name, g_str_equal, NULL) &&
            leaf_links_is_uplink(&self->links, name)) {
            g_ptr_array_add(self->ports, (char *)name);
        }
    }
}

/* NULL unless they were read at the present total. */
static const json_t *
present_details(const struct leaf_link_reading *self, const char *port)
{
    const json_t *kept = json_object_get(self->details, port);
    bool is_present =
        json_integer_value(json_object_get(kept, "total")) == leaf_links_total(&self->links, port);

    return is_present ? json_object_get(kept, "counts") : NULL;
}

static int
compare_turns(const void *a, const void *b, void *details)
{
    int first = json_int_at(json_object_get(details, *(char *const *)a), "turn", 0);
    int second = json_int_at(json_object_get(details, *(char *const *)b), "turn", 0);

    return (first > second) - (first < second);
}

/* Those that have waited longest come first. */
static bool
read_details(const struct leaf_link_reading *self, int turn, GError **error)
{
    g_autoptr(GPtrArray) due = g_ptr_array_new();

    FOR_EACH (char, port, self->ports) {
        if (leaf_links_total(&self->links, port) > 0 && !present_details(self, port)) {
            g_ptr_array_add(due, port);
        }
    }
    g_ptr_array_sort_with_data(due, compare_turns, self->details);
    g_ptr_array_set_size(due, (int)MIN(due->len, MOST_PORTS_IN_DETAIL));
    FOR_EACH (char, port, due) {
        g_autoptr(GError) cause = NULL;
        g_autofree char *path = g_strdup_printf("interface/%s/counters", port);
        g_autoptr(json_t) counters =
            leaf_session_read_state(self->session, path, NULL, self->deadline, &cause);
        bool is_answered = counters || error_is(cause, ERROR_NOT_FOUND);

        if (!can_go_on(self, cause, error)) {
            return false;
        }
        json_object_set_new(
            self->details, port,
            json_pack("{s:I, s:i, s:o*}", "total", (json_int_t)leaf_links_total(&self->links, port),
                      "turn", turn, "counts", is_answered ? leaf_links_details(counters) : NULL));
    }
    return true;
}

/* Leaves in self->changes those that are new since the last reading. */
static void
note_changes(const struct leaf_link_reading *self)
{
    json_t *memo = self->request->memo;
    g_autoptr(json_t) known = json_incref(json_object_get(memo, "changes"));
    json_t *ids = json_array();
    const char *id = NULL;
    json_t *value = NULL;
    size_t i = 0;

    json_object_foreach (self->changes, id, value) {
        json_array_append_new(ids, json_string(id));
    }
    json_object_set_new(memo, "changes", ids);
    json_array_foreach (known, i, value) {
        if (json_is_string(value)) {
            json_object_del(self->changes, json_string_value(value));
        }
    }
}

static GPtrArray *
make_samples(const struct leaf_link_reading *self)
{
    const struct link_request *request = self->request;
    GPtrArray *samples = g_ptr_array_new_with_free_func(link_sample_free);

    FOR_EACH (char, port, self->ports) {
        bool is_uplink = samples->len >= request->ports->len;
        g_autofree char *key = wiring_port_key(request->device, port);
        struct link_sample *sample =
            leaf_links_sample(&self->links, key, port, is_uplink, present_details(self, port));

        sample->switch_name = g_strdup(request->device);
        sample->own_changes = is_uplink ? 0 : link_changes_count(self->changes, port);
        g_ptr_array_add(samples, sample);
    }
    return samples;
}

/* The revisions come last, so that they include each apply whose effect the counters show. */
static GPtrArray *
read_samples(struct leaf_link_reading *self, GError **error)
{
    json_t *memo = self->request->memo;
    int turn = (json_int_at(memo, "turn", 0) & G_MAXINT / 2) + 1;

    self->links.interfaces =
        leaf_session_read_state(self->session, "interface", NULL, self->deadline, error);
    if (!self->links.interfaces || !read_totals(self, error) || !read_modules(self, error)) {
        return NULL;
    }
    list_ports(self);
    if (!read_hostname(self, error) || !read_details(self, turn, error) ||
        !read_changes(self, error)) {
        return NULL;
    }
    if (self->changes) {
        note_changes(self);
    }
    json_object_set(memo, "details", self->details);
    json_object_set_new(memo, "turn", json_integer(turn));
    return make_samples(self);
}

static GPtrArray *
read_leaf(struct link_request *request, GError **error)
{
    const struct settings *settings = request->settings;
    g_autoptr(leaf_session_t) session = leaf_session_open(
        settings, request->device, NULL, deadline_in(settings->sync_timeout), error);
    deadline_t deadline = deadline_in(settings->leaf_timeout);
    g_autoptr(tree_t) tree = session ? leaf_session_read_tree(session, deadline, error) : NULL;

    if (!tree) {
        return NULL;
    }

    json_t *kept = json_object_get(request->memo, "details");
    g_autoptr(json_t) details = json_is_object(kept) ? json_copy(kept) : json_object();
    g_autoptr(GPtrArray) ports = g_ptr_array_new();
    struct leaf_link_reading self = {request, session, deadline, {.tree = tree},
                                     ports,   details, NULL};
    GPtrArray *samples = read_samples(&self, error);

    json_decref(self.links.interfaces);
    json_decref(self.links.modules);
    json_decref(self.links.totals);
    json_decref(self.changes);
    g_free(self.links.no_totals);
    return samples;
}

const struct link_reader ethernet_link_reader = {
    .kind = "leaf", .reads_spines = true, .read = read_leaf};
