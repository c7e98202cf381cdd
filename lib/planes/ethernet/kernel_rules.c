/* Linux tries the rules in order, and goes on to the next if a table has no route for a packet, or
 * a 'throw' route.  So only its default route keeps a VRF's packets from the main table. */
#include "planes/ethernet/kernel_rules.h"

#include "model/ip_link.h"
#include "planes/ethernet/kernel_routes.h"
#include "planes/ethernet/route_line.h"
#include "util/each.h"
#include "util/text.h"

/* Of a rule's conditions, only its interface and its destination are heeded. */
struct rule_line {
    int priority;
    const struct kernel_link *incoming; /* Or NULL for all. */
    bool has_prefix;
    struct ip_prefix prefix;
    bool may_pass; /* Some packets may get past it, whatever its table has. */

    const char *table; /* Or NULL. */
    bool
        is_for_vrfs; /* Its table is that of the packet's VRF, and it is not for the default one. */
    bool drops;
    int jump; /* The priority at which it has the lookup go on, or 0. */
};

/* How far one VRF's packets of one family have come. */
struct lookup {
    struct kernel *kernel;
    const char *vrf;
    const char *own_table;
    bool is_ipv6;
    enum rule_cause cause;
    const char *thrown_by; /* Unless NULL, only what this table throws has come so far. */
    int jump;              /* Some packets skip the rules below this priority. */
};

/* False for a rule that no forwarded packet meets. */
static bool
read_rule(const struct kernel *kernel, char *row, bool is_ipv6, struct rule_line *rule)
{
    const char *table = NULL;
    const char *interface = NULL;
    bool negated = false;
    bool is_for_own_packets = false;
    char *rest = NULL;

    text_to_int(strtok_r(row, ":", &rest), 0, G_MAXINT, &rule->priority);
    for (char *word = NULL; (word = strtok_r(NULL, IP_SPACES, &rest));) {
        if (g_str_equal(word, "lookup")) {
            table = strtok_r(NULL, IP_SPACES, &rest);
        } else if (g_str_equal(word, "iif")) {
            interface = strtok_r(NULL, IP_SPACES, &rest);
        } else if (g_str_equal(word, "from")) {
            rule->may_pass |= g_strcmp0(strtok_r(NULL, IP_SPACES, &rest), "all") != 0;
        } else if (g_str_equal(word, "to")) {
            char *prefix = strtok_r(NULL, IP_SPACES, &rest);

            rule->has_prefix =
                prefix && kernel_parse_prefix(prefix, is_ipv6 ? 128 : 32, &rule->prefix);
            rule->may_pass = true;
        } else if (g_str_equal(word, "goto")) {
            rule->jump = G_MAXINT;
            text_to_int(strtok_r(NULL, IP_SPACES, &rest), 1, G_MAXINT, &rule->jump);
        } else if (g_str_equal(word, "proto")) {
            strtok_r(NULL, IP_SPACES, &rest);
        } else if (kernel_word_drops(word)) {
            rule->drops = true;
        } else {
            negated |= g_str_equal(word, "not");
            is_for_own_packets |= g_str_equal(word, "oif");
            rule->may_pass = true;
        }
    }
    rule->is_for_vrfs = g_strcmp0(table, "[l3mdev-table]") == 0;
    if (table && !rule->is_for_vrfs && !g_str_equal(table, "local")) {
        rule->table = kernel_name_table(kernel, table);
    }
    if (negated) {
        rule->has_prefix = false;
        return true;
    }
    if (interface) {
        rule->incoming = g_hash_table_lookup(kernel->by_name, interface);

        /* The loopback stands for the leaf's own packets. */
        if (!rule->incoming || rule->incoming->kind == LINK_LOOPBACK) {
            return false;
        }
        rule->may_pass |= rule->incoming->kind != LINK_VRF;
    }
    return !is_for_own_packets;
}

static bool
is_in(const struct lookup *self, const struct kernel_table_end *end, const char *table)
{
    return ip_is_v6(end->prefix.network) == self->is_ipv6 && g_str_equal(end->table, table);
}

static bool
has_one_of(const struct lookup *self, const char *table, const GArray *ends)
{
    FOR_EACH_VALUE (struct kernel_table_end, end, ends) {
        if (is_in(self, end, table)) {
            return true;
        }
    }
    return false;
}

static void
add_crossing(const struct lookup *self, const struct rule_line *line, const char *table)
{
    struct kernel_rule rule = {.from = self->vrf,
                               .table = table,
                               .cause = self->cause,
                               .is_ipv6 = self->is_ipv6,
                               .has_prefix = line->has_prefix,
                               .prefix = line->prefix};

    if (!self->thrown_by) {
        g_array_append_val(self->kernel->rules, rule);
        return;
    }
    rule.has_prefix = true;
    FOR_EACH_VALUE (struct kernel_table_end, thrown, self->kernel->throws) {
        if (is_in(self, thrown, self->thrown_by)) {
            rule.prefix =
                line->prefix.length > thrown->prefix.length ? line->prefix : thrown->prefix;
            g_array_append_val(self->kernel->rules, rule);
        }
    }
}

static bool
applies(const struct lookup *self, const struct rule_line *rule)
{
    if (rule->is_for_vrfs && g_str_equal(self->vrf, "default")) {
        return false;
    }
    return !rule->incoming || g_str_equal(kernel_vrf_of(rule->incoming), self->vrf);
}

/* Returns false if no packet can get past the rule. */
static bool
follow_rule(struct lookup *self, const struct rule_line *rule)
{
    const char *table = rule->is_for_vrfs ? self->own_table : rule->table;
    bool takes_all = !rule->may_pass && rule->priority >= self->jump;

    if (rule->drops) {
        return !takes_all;
    }
    if (rule->jump) {
        self->jump = MAX(self->jump, rule->jump);
        return true;
    }
    if (!table) {
        return true;
    }
    if (!g_str_equal(table, self->vrf)) {
        add_crossing(self, rule, table);
    }
    if (takes_all && has_one_of(self, table, self->kernel->defaults)) {
        self->thrown_by = table;
        self->cause = REACHED_BY_THROW;
        return has_one_of(self, table, self->kernel->throws);
    }
    if (takes_all && rule->is_for_vrfs && !self->thrown_by) {
        self->cause = REACHED_WITHOUT_DEFAULT;
    }
    return true;
}

static void
follow_rules(struct lookup lookup, const GArray *rules)
{
    FOR_EACH_VALUE (struct rule_line, rule, rules) {
        if (applies(&lookup, rule) && !follow_rule(&lookup, rule)) {
            return;
        }
    }
}

static void
add_family(struct kernel *kernel, char *text, bool is_ipv6)
{
    g_autoptr(GArray) rules = g_array_new(FALSE, FALSE, sizeof(struct rule_line));
    struct lookup lookup = {.kernel = kernel, .vrf = "default", .is_ipv6 = is_ipv6};
    char *lines = NULL;

    for (char *row = strtok_r(text, "\n", &lines); row; row = strtok_r(NULL, "\n", &lines)) {
        struct rule_line rule = {0};

        if (read_rule(kernel, row, is_ipv6, &rule)) {
            g_array_append_val(rules, rule);
        }
    }
    follow_rules(lookup, rules);
    FOR_EACH (struct kernel_link, link, kernel->links) {
        if (link->kind == LINK_VRF) {
            g_autofree char *number = g_strdup_printf("%d", link->id);

            /* Two VRFs can be given one table. */
            lookup.vrf = link->name;
            lookup.own_table = kernel_name_table(kernel, number);
            follow_rules(lookup, rules);
        }
    }
}

void
kernel_add_rules(struct kernel *kernel, char *const rules[2])
{
    add_family(kernel, rules[0], false);
    add_family(kernel, rules[1], true);
}

bool
kernel_lacks_a_default(const struct kernel *kernel)
{
    FOR_EACH_VALUE (struct kernel_rule, rule, kernel->rules) {
        if (rule->cause == REACHED_WITHOUT_DEFAULT) {
            return true;
        }
    }
    return false;
}
