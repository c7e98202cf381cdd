#include "history.h"

#include "last_round.h"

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

static json_t *
list_verdicts(const json_t *round)
{
    json_t *verdicts = json_copy(json_at(round, "tenants"));
    bool is_left_over = leaks_are_left_over(round);
    const char *name = NULL;
    json_t *verdict = NULL;

    json_object_foreach (json_at(round, "tenants"), name, verdict) {
        if (is_left_over && g_str_equal(json_string_value(verdict), CHECK_LEAK)) {
            json_object_set_new(verdicts, name, json_string(CHECK_NOT_PROVED));
        }
    }
    return verdicts;
}

void
history_keep(const struct server *server, struct check_writer *writer, gint64 began,
             const json_t *round)
{
    if (!json_at(round, "roster")) {
        checks_interrupt(writer, "failed");
        return;
    }

    g_autoptr(json_t) verdicts = list_verdicts(round);

    checks_record(server->settings, writer,
                  &(struct tenant_check){began, last_round_lifetime(server->settings),
                                         json_at(round, "roster"), verdicts,
                                         json_at(round, "proof")});
}
