#include "selftest/steps.h"

#include "selftest/checks.h"
#include "util/text.h"

#define RETRY_MS 2000
#define SETTLE_SECONDS 120

enum step_traits {
    MAY_BE_SKIPPED = 1,

    /* What it looks for comes some time after the step before: a route, a link or a hook. */
    MAY_BE_LATE = 2,

    /* Parked ports hear no LLDP.  A server runs lldpd itself, and a guest seldom does. */
    ONLY_FOR_VMS = 4,
    ONLY_FOR_SERVERS = 8,
    ONLY_FOR_WIRED_GPUS = 16,

    /* It cannot judge a VM between two states, as while a hook writes the VM's context. */
    MAY_BE_UNSURE = 32,
};

struct step_type {
    const char *name;
    check_fn *check;
    const char *needs; /* The step that must have passed, or NULL. */
    unsigned traits;
};

/* While the VMs run, a leak counts the first time that it is seen. */
static const struct step_type types[] = {
    {"setup", check_setup, NULL, MAY_BE_SKIPPED},
    {"cabling", check_cabling, NULL, MAY_BE_SKIPPED | ONLY_FOR_VMS},
    {"idle", check_idle, NULL, 0},
    {"tenants", check_tenants, NULL, 0},
    {"attach", check_attach, "tenants", 0},
    {"guests", check_guests, "attach", MAY_BE_SKIPPED},
    {"routes", check_routes, "guests", MAY_BE_SKIPPED | MAY_BE_LATE},
    {"links", check_links, "attach", MAY_BE_LATE},
    {"inside", check_inside, "routes", MAY_BE_SKIPPED | MAY_BE_LATE},
    {"mtu", check_mtu, "inside", MAY_BE_SKIPPED},
    {"between", check_between, "inside", MAY_BE_SKIPPED},
    {"closed", check_closed, "inside", MAY_BE_SKIPPED},
    {"rdma", check_rdma, "guests", MAY_BE_SKIPPED},
    {"cliques", check_cliques, "guests", MAY_BE_SKIPPED | MAY_BE_LATE | ONLY_FOR_WIRED_GPUS},
    {"nvlink", check_nvlink, "guests", MAY_BE_SKIPPED},
    {"cabling", check_cabling, "attach", MAY_BE_SKIPPED | ONLY_FOR_SERVERS},
    {"proof", check_proof, "attach", MAY_BE_UNSURE},
    {"stop", check_stop, "attach", 0},
    {"parked", check_parked, "stop", MAY_BE_LATE},
    {"cleanup", check_cleanup, NULL, 0},
    {0},
};

static const char *const result_names[] = {[STEP_UNDECIDED] = "unknown",
                                           [STEP_PASSED] = "pass",
                                           [STEP_SKIPPED] = "skipped",
                                           [STEP_UNKNOWN] = "unknown",
                                           [STEP_FAILED] = "fail"};

bool
steps_check_skips(char *const *names, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    for (const struct step_type *type = types; type->name; type++) {
        if ((type->traits & MAY_BE_SKIPPED) && !(type->traits & ONLY_FOR_SERVERS)) {
            g_strv_builder_add(builder, type->name);
        }
    }

    g_auto(GStrv) allowed = g_strv_builder_end(builder);
    g_autofree char *list = g_strjoinv(", ", allowed);

    for (; *names; names++) {
        if (!g_strv_contains((const char *const *)allowed, *names)) {
            return fail(error, ERROR_USAGE, "--skip '%.80s' is not one of %s", *names, list);
        }
    }
    return true;
}

static const json_t *
find_row(const json_t *rows, const char *name)
{
    for (size_t i = 0; name && i < json_array_size(rows); i++) {
        if (g_str_equal(json_text_at(json_array_get(rows, i), "step"), name)) {
            return json_array_get(rows, i);
        }
    }
    return NULL;
}

static bool
deserves_another_try(const struct step_type *type, const struct test_step *step)
{
    if (type->traits & MAY_BE_UNSURE) {
        return step->result == STEP_UNKNOWN;
    }
    return (type->traits & MAY_BE_LATE) && step_has_problem(step);
}

static void
run_step(struct selftest *test, const struct step_type *type, const json_t *rows,
         struct test_step *step)
{
    const json_t *needed = find_row(rows, type->needs);
    const char *before = needed ? json_text_at(needed, "result") : "pass";
    deadline_t deadline = deadline_in(MIN(test->wait, SETTLE_SECONDS));

    if (test->skips && g_strv_contains((const char *const *)test->skips, type->name)) {
        step_skip(step, "--skip %s was given", type->name);
    } else if (g_str_equal(before, "skipped")) {
        step_skip(step, "%s", json_text_at(needed, "detail"));
    } else if (!g_str_equal(before, "pass")) {
        step->detail = g_strdup_printf("not run, since '%s' did not pass", type->needs);
    } else {
        size_t recorded = json_array_size(test->commands);

        do {
            /* The bundle keeps only the last try. */
            while (json_array_size(test->commands) > recorded) {
                json_array_remove(test->commands, recorded);
            }
            step_clear(step);
            type->check(test, step);
        } while (deserves_another_try(type, step) && deadline_pause(deadline, RETRY_MS));
    }
}

static void
add_step(struct selftest *test, const struct step_type *type, json_t *rows)
{
    struct test_step step = {0};

    run_step(test, type, rows, &step);

    const char *detail = step.detail;
    g_autofree char *line = g_strdup_printf("%s: %s", type->name, result_names[step.result]);

    if (step.problems) {
        detail = json_string_value(json_array_get(step.problems, 0));
    }
    json_array_append_new(
        rows, json_pack("{s:s, s:s, s:o, s:o}", "step", type->name, "result",
                        result_names[step.result], "detail", json_text(detail), "problems",
                        step.problems ? json_incref(step.problems) : json_array()));
    if (test->progress) {
        test->progress(test->data, line);
    }
    step_clear(&step);
}

json_t *
steps_run(struct selftest *test)
{
    unsigned foreign = test->seating->seats[0].host->bare_metal ? ONLY_FOR_VMS : ONLY_FOR_SERVERS;
    json_t *rows = json_array();

    if (!seat_wired_gpus(test->seating, &test->seating->seats[0])) {
        foreign |= ONLY_FOR_WIRED_GPUS;
    }
    for (const struct step_type *type = types; type->name; type++) {
        if (!(type->traits & foreign)) {
            add_step(test, type, rows);
        }
    }
    return rows;
}

json_t *
steps_clean(struct selftest *test)
{
    json_t *rows = json_array();

    add_step(test, &(struct step_type){"cleanup", check_cleanup, NULL, 0}, rows);
    return rows;
}

enum exit_status
steps_status(const json_t *rows)
{
    enum exit_status status = STATUS_OK;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *result = json_text_at(json_array_get(rows, i), "result");

        if (g_str_equal(result, "fail")) {
            return STATUS_FAILED;
        }
        if (g_str_equal(result, "unknown")) {
            status = STATUS_UNKNOWN;
        }
    }
    return status;
}
