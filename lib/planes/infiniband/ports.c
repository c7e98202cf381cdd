#include "planes/infiniband/ports.h"

#include "planes/infiniband/ufm_client.h"
#include "util/each.h"
#include "util/text.h"

#define SA_KEY_PATTERN "0[xX][[:xdigit:]]{1,16}|[0-9]{1,20}"
#define HOSTS_AS_WITNESSES 4

struct inquiry {
    struct ib_link *link;
    struct ib_ports *ports;
    GArray *missing;      /* guid_t */
    GHashTable *unlisted; /* By GUID, on how many machines the subnet manager did not know it. */
    guint machines;       /* How many have reached a subnet manager. */
    GError *error;        /* The first. */
};

static void
note_error(struct inquiry *self, GError *error)
{
    if (self->error) {
        g_clear_error(&error);
    } else {
        self->error = error;
    }
}

/* Returns whether any has been answered. */
static bool
drop_answered(struct inquiry *self)
{
    guint before = self->missing->len;
    guint kept = 0;

    FOR_EACH_VALUE (guid_t, guid, self->missing) {
        if (ib_port_is_silent(self->ports, *guid)) {
            g_array_index(self->missing, guid_t, kept++) = *guid;
        }
    }
    g_array_set_size(self->missing, kept);
    return kept < before;
}

/* UFM's list is the subnet manager's own.  Discovery is not: it misses ports that have M_Keys. */
static void
believe_ufm(struct inquiry *self)
{
    GHashTable *inventory = self->link->ufm ? ib_known_inventory(self->link, NULL) : NULL;

    FOR_EACH_VALUE (guid_t, guid, inventory ? self->missing : NULL) {
        const struct ib_port *port = guid_table_get(inventory, *guid);

        if (!port || port->down) {
            guid_table_put(self->ports->down, *guid, GINT_TO_POINTER(true));
        }
    }
    drop_answered(self);
}

/* Sets link->sa_key, which stays empty if the tools are to use their own. */
static bool
learn_sa_key(struct ib_link *link, GError **error)
{
    const char *path = link->fabric->sa_key_file;
    g_autofree char *key = NULL;

    if (link->sa_key) {
        return true;
    }
    if (*path) {
        key = fabric_read_secret(path, error);
        if (!key) {
            return false;
        }
        if (!text_matches(SA_KEY_PATTERN, g_strstrip(key))) {
            return fail(error, ERROR_FAILED, "%s holds no key; put OpenSM's sa_key in it", path);
        }
    } else if (link->ufm) {
        g_autoptr(json_t) settings = ufm_get(link->ufm, "/app/smconf", NULL);

        key = g_strdup(json_text_at(settings, "sa_key"));
    }
    link->sa_key = g_strdup(text_matches(SA_KEY_PATTERN, key) ? key : "");
    return true;
}

static bool
ask_ports(struct inquiry *self, struct ib_manager *manager, GError **error)
{
    struct ib_link *link = self->link;

    if (!manager->class->ask_by_guid(manager, self->missing, self->ports->tables, error)) {
        return false;
    }
    link->ports_answer |= drop_answered(self);

    /* Only the master's port has a path to each, by which a GUID is found. */
    GHashTable *inventory = self->missing->len ? ib_known_inventory(link, NULL) : NULL;

    if (inventory && !manager->class->ask_by_lid(manager, self->missing, inventory,
                                                 self->ports->tables, error)) {
        return false;
    }
    link->ports_answer |= drop_answered(self);
    return true;
}

static bool
ask_from(struct inquiry *self, struct ib_manager *manager, GError **error)
{
    struct ib_link *link = self->link;
    bool directly = !link->fabric->protected_ports && (link->ports_answer || !link->copies_answer);

    if (directly && !ask_ports(self, manager, error)) {
        return false;
    }
    if (directly && self->missing->len) {
        believe_ufm(self);
    }
    if (self->missing->len &&
        (!learn_sa_key(link, error) ||
         !manager->class->ask_master(manager, self->missing, link->sa_key, self->ports->tables,
                                     self->unlisted, error))) {
        return false;
    }
    link->copies_answer |= drop_answered(self);
    if (self->missing->len) {
        believe_ufm(self);
    }
    return true;
}

/* A standby is told only of the ports that share a partition with it, so all must agree; and
 * something must show that we see the hosts at all. */
static void
believe_managers(struct inquiry *self)
{
    struct ib_link *link = self->link;
    GHashTable *inventory = ib_known_inventory(link, NULL);
    bool sees_hosts = link->ports_answer || link->copies_answer ||
                      (inventory && g_hash_table_size(inventory) > link->managers->len);

    if (link->away || !self->machines || !sees_hosts) {
        return;
    }
    FOR_EACH_VALUE (guid_t, guid, self->missing) {
        if (GPOINTER_TO_UINT(guid_table_get(self->unlisted, *guid)) >= self->machines &&
            !guid_table_get(inventory, *guid)) {
            guid_table_put(self->ports->down, *guid, GINT_TO_POINTER(true));
        }
    }
    drop_answered(self);
}

static char *
explain_silence(const struct inquiry *self)
{
    const GError *cause = self->link->away ? self->link->away : self->error;

    if (cause) {
        return g_strdup_printf("the port could not be asked: %s", cause->message);
    }
    return g_strdup(
        "neither the port nor the subnet manager tells the port's table; see that subnet_managers has the master, and on a fabric with M_Keys set sa_key_file");
}

void
ib_ports_read(struct ib_link *link, const GArray *guids, struct ib_ports *ports)
{
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(guid_t));
    g_autoptr(GHashTable) unlisted = guid_table_new(NULL);
    g_autoptr(GHashTable) seen = guid_table_new(NULL);
    struct inquiry self = {.link = link, .ports = ports, .missing = missing, .unlisted = unlisted};

    ib_ports_clear(ports);
    if (!*link->fabric->subnet_managers) {
        return;
    }
    ports->tables = guid_table_new(g_free);
    ports->down = guid_table_new(NULL);
    FOR_EACH_VALUE (guid_t, guid, guids) {
        if (!guid_table_get(seen, *guid)) {
            guid_table_put(seen, *guid, guid);
            g_array_append_val(missing, *guid);
        }
    }
    for (guint i = 0; missing->len && ib_manager(link, i); i++) {
        GError *error = NULL;

        /* One whose own port is dead is not the master.  Any other failure may have hidden a port.
         */
        ask_from(&self, ib_manager(link, i), &error);
        self.machines += !error_is(error, ERROR_NOT_FOUND);
        note_error(&self, error);
    }
    drop_answered(&self);
    if (missing->len && !link->ufm) {
        believe_managers(&self);
    }
    ports->silence = missing->len ? explain_silence(&self) : NULL;
    g_clear_error(&self.error);
}

void
ib_ports_clear(struct ib_ports *ports)
{
    g_clear_pointer(&ports->tables, g_hash_table_unref);
    g_clear_pointer(&ports->down, g_hash_table_unref);
    g_clear_pointer(&ports->silence, g_free);
}

bool
ib_port_is_silent(const struct ib_ports *ports, guid_t guid)
{
    return ports->tables && !guid_table_get(ports->tables, guid) &&
           !guid_table_get(ports->down, guid);
}

void
ib_add_witnesses(const struct ib_partition *partition, guint limit, GArray *guids)
{
    g_autoptr(GPtrArray) members = partition->keyless ? ib_partition_members(partition) : NULL;

    FOR_EACH (struct ib_member, member, members) {
        if (member->pinned && limit) {
            g_array_append_val(guids, member->guid);
            limit--;
        }
    }
}

static bool
add_hosts(struct ib_link *link, GArray *guids, GError **error)
{
    GHashTable *inventory = ib_known_inventory(link, error);
    g_autoptr(GList) hosts = inventory ? g_hash_table_get_keys(inventory) : NULL;
    int count = 0;

    for (const GList *host = hosts; host && count < HOSTS_AS_WITNESSES;
         host = host->next, count++) {
        g_array_append_vals(guids, host->data, 1);
    }
    return inventory != NULL;
}

static bool
reserve_keys_of(struct ib_link *link, struct ib_state *state, const struct ib_partition *partition,
                GError **error)
{
    g_autoptr(GArray) guids = g_array_new(FALSE, FALSE, sizeof(guid_t));
    g_auto(ib_ports_t) ports = {0};

    ib_add_witnesses(partition, G_MAXUINT, guids);
    if (partition->everyone && !add_hosts(link, guids, error)) {
        return false;
    }
    ib_ports_read(link, guids, &ports);
    FOR_EACH_VALUE (guid_t, guid, guids) {
        const struct ib_table *table = guid_table_get(ports.tables, *guid);

        for (int i = 0; table && i < table->count; i++) {
            int pkey = table->keys[i] & PKEY_DEFAULT;

            if (pkey && !ints_have(state->reserved, pkey)) {
                g_array_append_val(state->reserved, pkey);
            }
        }
    }
    return !ports.silence || g_hash_table_size(ports.tables) ||
           fail(error, ERROR_UNKNOWN, "%s", ports.silence);
}

bool
ib_reserve_running_keys(struct ib_link *link, struct ib_state *state, GError **error)
{
    FOR_EACH (struct ib_partition, partition, state->partitions) {
        if (partition->keyless && !reserve_keys_of(link, state, partition, error)) {
            g_prefix_error(error, "cannot tell which PKey the entry '%s' has, so give it one: ",
                           partition->keyless);
            return false;
        }
    }
    return true;
}
