#include "cabling/directory.h"

#include "util/each.h"
#include "util/text.h"

/* A name that several hosts have maps to NULL. */
struct directory {
    GHashTable *ids;
    GHashTable *exact;
    GHashTable *folded;
    GHashTable *shortened; /* Without one or more labels of the domain. */
};

static GHashTable *
names_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void
add_name(GHashTable *names, const char *name, struct host *host)
{
    g_hash_table_insert(names, g_strdup(name), g_hash_table_contains(names, name) ? NULL : host);
}

/* Returns whether there was one to drop. */
static bool
drop_last_label(char *name)
{
    char *dot = strrchr(name, '.');

    if (!dot || g_hostname_is_ip_address(name)) {
        return false;
    }
    *dot = '\0';
    return true;
}

void
directory_add(struct directory *directory, struct host *host)
{
    g_autofree char *name = g_utf8_casefold(host->name, -1);

    g_hash_table_insert(directory->ids, GINT_TO_POINTER(host->id), host);
    add_name(directory->exact, host->name, host);
    add_name(directory->folded, name, host);
    while (drop_last_label(name)) {
        add_name(directory->shortened, name, host);
    }
}

struct directory *
directory_new(const GPtrArray *hosts)
{
    struct directory *directory = g_new(struct directory, 1);

    *directory =
        (struct directory){g_hash_table_new(NULL, NULL), names_new(), names_new(), names_new()};
    FOR_EACH (struct host, host, hosts) {
        directory_add(directory, host);
    }
    return directory;
}

void
directory_free(struct directory *directory)
{
    g_hash_table_unref(directory->ids);
    g_hash_table_unref(directory->exact);
    g_hash_table_unref(directory->folded);
    g_hash_table_unref(directory->shortened);
    g_free(directory);
}

/* Returns whether any host has the name. */
static bool
look_up_name(const struct directory *directory, const char *name, void **host)
{
    g_autofree char *folded = g_utf8_casefold(name, -1);

    if (g_hash_table_lookup_extended(directory->exact, name, NULL, host)) {
        return true;
    }
    if (g_str_has_suffix(folded, ".")) {
        drop_last_label(folded);
    }
    if (g_hash_table_lookup_extended(directory->folded, folded, NULL, host) ||
        g_hash_table_lookup_extended(directory->shortened, folded, NULL, host)) {
        return true;
    }
    while (drop_last_label(folded)) {
        if (g_hash_table_lookup_extended(directory->folded, folded, NULL, host)) {
            return true;
        }
    }
    return false;
}

static struct host *
find_by_id(const struct directory *directory, const char *text)
{
    int id = -1;

    if (!text_to_int(text, 0, G_MAXINT, &id)) {
        return NULL;
    }
    return g_hash_table_lookup(directory->ids, GINT_TO_POINTER(id));
}

struct host *
directory_find(const struct directory *directory, const char *name, enum host_number number,
               bool *is_ambiguous)
{
    struct host *numbered = number == NUMBER_IS_NAME ? NULL : find_by_id(directory, name);
    void *host = NULL;
    bool is_known = name && look_up_name(directory, name, &host);

    if (numbered && (number == NUMBER_IS_ID || !is_known)) {
        host = numbered;
    }
    if (is_ambiguous) {
        *is_ambiguous = is_known && !host;
    }
    return host;
}
