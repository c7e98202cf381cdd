#include "cabling/lift.h"

#include "model/vm.h"
#include "one/pool.h"
#include "util/text.h"

#define QUOTED "\"(?:[^\"\\\\]++|\\\\[\\s\\S])*+\""
#define PCI_VECTOR "(?i)" QUOTED "(*SKIP)(*FAIL)|\\bPCI\\h*=\\s*\\[((?:" QUOTED "|[^][\"]++)*+)\\]"
#define OUTSIDE_QUOTES(pattern) "(?i)" QUOTED "(*SKIP)(*FAIL)|" pattern

static const char *const keys[COLUMN_COUNT] = {NULL, "SHORT_ADDRESS", "SPX_NIC_IP", "SPX_LEAF_IP",
                                               "SPX_LEAF_PORT"};

static char *
first_group(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(regex, text ? text : "", 0, &match)) {
        return NULL;
    }
    return g_match_info_fetch(match, 1);
}

static char *
host_required(const char *requirements, const char *default_host)
{
    char *host = first_group(
        "^[\\s(]*(?:ID|NAME|HOSTNAME)\\s*=\\s*[\\\\\"]*([\\w.:-]+)[\\\\\"\\s)]*$", requirements);

    return host ? host : g_strdup(default_host);
}

/* Takes 'origin' and the cells.  Many templates may name the same cable. */
static void
add_once(GPtrArray *rows, GHashTable *seen, char *origin, char *cells[COLUMN_COUNT])
{
    GString *key = g_string_new(NULL);

    for (int column = 0; column < COLUMN_COUNT; column++) {
        g_string_append_printf(key, "%s\n", cells[column] ? cells[column] : "");
    }
    if (g_hash_table_add(seen, g_string_free(key, FALSE)) &&
        (cells[COLUMN_NIC_IP] || cells[COLUMN_LEAF] || cells[COLUMN_PORT])) {
        rows_add(rows, g_strdup(origin), (const char *const *)cells);
    }
    for (int column = 0; column < COLUMN_COUNT; column++) {
        g_free(cells[column]);
    }
    g_free(origin);
}

static GPtrArray *
unless_empty(GPtrArray *rows, const char *where, GError **error)
{
    if (!rows->len) {
        error_set(error, ERROR_USAGE,
                  "no PCI vector of %s has SPX_NIC_IP, SPX_LEAF_IP or SPX_LEAF_PORT", where);
        return NULL;
    }
    return g_ptr_array_ref(rows);
}

bool
lift_recognises(const char *text)
{
    return g_regex_match_simple("(?im)^\\h*PCI\\h*=\\s*\\[", text, 0, 0);
}

static int
count_matches(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int count = 0;

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        count++;
    }
    return count;
}

static char *
without_comments(const char *text)
{
    g_autoptr(GRegex) comment = g_regex_new(OUTSIDE_QUOTES("#[^\\r\\n]*+"), G_REGEX_RAW, 0, NULL);
    char *bare = g_regex_replace_literal(comment, text, -1, 0, "", 0, NULL);

    return bare ? bare : g_strdup(text);
}

/* A bracket or a quote that is not closed would hide a vector.  'ports' were found in vectors. */
static bool
check_all_read(const char *text, int vectors, int ports, GError **error)
{
    if (count_matches("(?im)^\\h*SCHED_REQUIREMENTS\\h*=", text) > 1) {
        return fail(error, ERROR_USAGE,
                    "it has SCHED_REQUIREMENTS twice; import one template at a time");
    }
    if (count_matches("(?i)\\bPCI\\h*=\\s*\\[", text) != vectors ||
        count_matches(OUTSIDE_QUOTES("\\bSPX_LEAF_PORT\\s*="), text) != ports) {
        return fail(
            error, ERROR_USAGE,
            "not all of its wiring is in whole PCI vectors; close each '[' and each quote, and give each port a vector");
    }
    return true;
}

GPtrArray *
lift_from_text(const char *written, const char *default_host, GError **error)
{
    g_autofree char *text = without_comments(written);

    /* Else the rest of the text is checked for UTF-8 at each match. */
    g_autoptr(GRegex) vector = g_regex_new(PCI_VECTOR, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) rows = rows_new();
    g_autofree char *requirements =
        first_group("(?im)^\\h*SCHED_REQUIREMENTS\\h*=\\h*\"(.*)\"", text);
    int count = 0;
    int ports = 0;

    for (g_regex_match(vector, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *members = g_match_info_fetch(match, 1);
        char *cells[COLUMN_COUNT] = {host_required(requirements, default_host)};

        for (int column = COLUMN_DEVICE; column < COLUMN_OWN; column++) {
            g_autofree char *pattern =
                g_strdup_printf("(?i)\\b%s\\s*=\\s*(?|\"([^\"]*)\"|([^\\s,]*))", keys[column]);

            cells[column] = first_group(pattern, members);
        }
        ports += cells[COLUMN_PORT] != NULL;
        add_once(rows, seen, g_strdup_printf("PCI vector %d", ++count), cells);
    }
    return check_all_read(text, count, ports, error) ? unless_empty(rows, "that template", error)
                                                     : NULL;
}

GPtrArray *
lift_from_oned(struct one *one, const char *default_host, GError **error)
{
    g_autoptr(xmlDoc) pool = pool_read(one, ONE_TEMPLATE, error);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) rows = rows_new();

    if (!pool) {
        return NULL;
    }
    XML_FOR_EACH (template, xmlDocGetRootElement(pool), "VMTEMPLATE") {
        g_autofree char *flaw = pool_flaw(template);

        if (flaw) {
            error_set(error, ERROR_UNKNOWN, "%s", flaw);
            return NULL;
        }

        /* Anyone else's template is a tenant's text. */
        if (xml_int(template, "UID", -1) != ONEADMIN_UID) {
            continue;
        }

        g_autofree char *requirements = xml_text(template, "TEMPLATE/SCHED_REQUIREMENTS");

        XML_FOR_EACH (pci, template, "TEMPLATE/PCI") {
            char *cells[COLUMN_COUNT] = {host_required(requirements, default_host)};

            for (int column = COLUMN_DEVICE; column < COLUMN_OWN; column++) {
                cells[column] = xml_text(pci, keys[column]);
            }
            add_once(rows, seen, g_strdup_printf("template %d", xml_int(template, "ID", -1)),
                     cells);
        }
    }
    return unless_empty(rows, "oneadmin's VM templates", error);
}
