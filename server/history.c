#include "history.h"

#include "last_round.h"
#include "one/tenants.h"
#include "util/each.h"

json_t *
history_roster(const struct server *server)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(server->one, NULL);
    json_t *roster = tenants ? json_array() : NULL;

    FOR_EACH (struct tenant, tenant, tenants) {
        json_array_append_new(
            roster, json_pack("{s:i, s:o}", "id", tenant->id, "name", json_text(tenant->name)));
    }
    return roster;
}

/* A verify can fall between a VM's stop and the parking of its ports. */
static bool
leaks_are_left_over(const json_t *round)
{
    bool any = false;
    size_t index = 0;
    json_t *finding = NULL;

    json_array_foreach (json_at(round, "findings"), index, finding) {
        if (g_strcmp0(json_string_value(json_object_get(finding, "verdict")), "leak") != 0) {
            continue;
        }
        if (!json_object_get(finding, "left_over")) {
            return false;
        }
        any = true;
    }
    return any && !json_array_size(json_at(round, "proof/leaks"));
}

/* A verify knows only names, and a name may have gone to another tenant while it ran. */
static json_t *
list_verdicts(const json_t *before, const json_t *after, const json_t *round)
{
    g_autoptr(json_t) ids = json_object();
    json_t *verdicts = json_object();
    bool is_left_over = leaks_are_left_over(round);
    size_t index = 0;
    json_t *tenant = NULL;

    json_array_foreach (before, index, tenant) {
        json_object_set(ids, json_text_at(tenant, "name"), json_at(tenant, "id"));
    }
    json_array_foreach (after, index, tenant) {
        const char *name = json_text_at(tenant, "name");
        const char *verdict = json_string_value(json_object_get(json_at(round, "tenants"), name));

        if (is_left_over && g_strcmp0(verdict, CHECK_LEAK) == 0) {
            verdict = CHECK_NOT_PROVED;
        }
        if (verdict && json_equal(json_object_get(ids, name), json_at(tenant, "id"))) {
            json_object_set_new(verdicts, name, json_string(verdict));
        }
    }
    return verdicts;
}

void
history_keep(const struct server *server, struct check_writer *writer, const json_t *roster,
             gint64 began, const json_t *round)
{
    g_autoptr(json_t) after = roster && json_at(round, "tenants") ? history_roster(server) : NULL;

    if (!after) {
        checks_interrupt(writer, "failed");
        return;
    }

    g_autoptr(json_t) verdicts = list_verdicts(roster, after, round);

    checks_record(server->settings, writer,
                  &(struct tenant_check){began, last_round_lifetime(server->settings), after,
                                         verdicts, json_at(round, "proof")});
}
