#include "pod/moves.h"

#include "util/each.h"

/* A fact is a subject and its value.  Those of one owner stand or fall together. */
struct pod_fact {
    char *owner;
    char *subject;
    char *value;
};

static void
free_fact(void *data)
{
    struct pod_fact *fact = data;

    g_free(fact->owner);
    g_free(fact->subject);
    g_free(fact->value);
    g_free(fact);
}

/* Takes 'value'. */
static void
add_fact(GPtrArray *facts, const char *owner, const char *what, char *value)
{
    struct pod_fact *fact = g_new(struct pod_fact, 1);

    fact->owner = g_ascii_strdown(owner, -1);
    fact->subject = g_strconcat(what, " of ", fact->owner, NULL);
    fact->value = value;
    g_ptr_array_add(facts, fact);
}

static GPtrArray *
list_facts(const struct pod *pod)
{
    GPtrArray *facts = g_ptr_array_new_with_free_func(free_fact);

    FOR_EACH (struct pod_rail, rail, pod->rails) {
        g_autofree char *what = g_strconcat("NIC ", pci_format(rail->address).text, NULL);

        add_fact(facts, rail->host, what,
                 g_strdup_printf("%s on %s %s", ip_format(rail->nic_ip).text, rail->leaf->place,
                                 rail->port.name));
    }
    FOR_EACH (struct pod_cable, cable, pod->cables) {
        g_autofree char *what = g_strconcat("the cable in ", cable->lower_port.name, NULL);

        add_fact(facts, cable->lower->place, what,
                 g_strconcat(cable->upper->place, " ", cable->upper_port.name, NULL));
    }
    FOR_EACH (struct pod_switch, device, pod->switches) {
        const char *place = device->place;

        add_fact(facts, place, "the name", g_strdup(device->name));
        add_fact(facts, place, "the management address",
                 g_strdup(ip_format(device->management).text));
        add_fact(facts, place, "the loopback", g_strdup(ip_format(device->loopback).text));
        add_fact(facts, place, "the AS number", g_strdup_printf("%u", device->asn));
    }
    return facts;
}

char *
pod_find_move(const struct pod *before, const struct pod *after)
{
    g_autoptr(GPtrArray) old_facts = list_facts(before);
    g_autoptr(GPtrArray) new_facts = list_facts(after);
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    bool shares_a_switch = false;

    FOR_EACH (struct pod_fact, fact, new_facts) {
        g_hash_table_add(owners, fact->owner);
        g_hash_table_insert(values, fact->subject, fact->value);
    }
    FOR_EACH (struct pod_fact, fact, old_facts) {
        const char *value = g_hash_table_lookup(values, fact->subject);

        if (g_hash_table_contains(owners, fact->owner) && g_strcmp0(value, fact->value) != 0) {
            return g_strdup_printf("%s would change from %s to %s", fact->subject, fact->value,
                                   value ? value : "nothing");
        }
    }
    FOR_EACH (struct pod_switch, device, before->switches) {
        shares_a_switch |= g_hash_table_contains(owners, device->place);
    }
    return shares_a_switch ? NULL : g_strdup("none of the switches would stay");
}

/* Of 'names', those that 'others' lacks. */
static GPtrArray *
list_lacking(const GPtrArray *names, const GPtrArray *others)
{
    g_autoptr(GHashTable) kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *lacking = g_ptr_array_new();

    FOR_EACH (char, name, others) {
        g_hash_table_add(kept, g_ascii_strdown(name, -1));
    }
    FOR_EACH (char, name, names) {
        g_autofree char *key = g_ascii_strdown(name, -1);

        if (!g_hash_table_contains(kept, key)) {
            g_ptr_array_add(lacking, name);
        }
    }
    return lacking;
}

static GPtrArray *
list_places(const struct pod *pod)
{
    GPtrArray *places = g_ptr_array_new();

    FOR_EACH (struct pod_switch, device, pod->switches) {
        g_ptr_array_add(places, device->place);
    }
    return places;
}

static GPtrArray *
list_lost_switches(const struct pod *before, const struct pod *after)
{
    g_autoptr(GPtrArray) old_places = list_places(before);
    g_autoptr(GPtrArray) new_places = list_places(after);

    return list_lacking(old_places, new_places);
}

static void
append_lost(GString *text, const GPtrArray *names, const char *noun)
{
    if (names->len) {
        g_string_append_printf(text, "%s%u %s, beginning with %s", text->len ? ", and " : "",
                               names->len, noun, (char *)names->pdata[0]);
    }
}

char *
pod_find_loss(const struct pod *before, const struct pod *after)
{
    g_autoptr(GPtrArray) hosts = list_lacking(before->hosts, after->hosts);
    g_autoptr(GPtrArray) switches = list_lost_switches(before, after);
    g_autoptr(GString) text = g_string_new("");

    append_lost(text, hosts, "host(s)");
    append_lost(text, switches, "switch(es)");
    return text->len ? g_strdup(text->str) : NULL;
}

bool
pod_is_cut_short(const struct pod *before, const struct pod *after)
{
    g_autoptr(GPtrArray) switches = list_lost_switches(before, after);

    return switches->len > 0 || after->slots <= before->last_slot;
}
