#include "planes/nvl72/reading.h"

#include "planes/nvl72/last_seen.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "util/each.h"
#include "util/parallel.h"

#define READ_ATTEMPTS 3

const struct nvl_domain *
nvl_domain_of(const struct settings *settings, const struct wire *wire, GError **error)
{
    const struct nvl_domain *domain =
        nvl_domains_find(nvl72_config(settings)->domains, wire_domain_uuid(wire));

    if (!domain) {
        error_set(
            error, ERROR_NOT_FOUND,
            "its NVLink domain %s is not registered here; run 'onefabric fabric add' on the front-end, and use run_on = frontend",
            wire_domain_uuid(wire));
    }
    return domain;
}

bool
wire_is_in_domain(const struct wire *wire, const struct nvl_domain *domain)
{
    return wire_is_rack_gpu(wire) && g_str_equal(wire_domain_uuid(wire), domain->domain_uuid);
}

GPtrArray *
nvl_domains_of_hosts(const struct settings *settings, const GPtrArray *hosts)
{
    GPtrArray *domains = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            const struct nvl_domain *domain =
                wire_is_rack_gpu(wire) ? nvl_domain_of(settings, wire, NULL) : NULL;

            if (domain && !g_ptr_array_find(domains, domain, NULL)) {
                g_ptr_array_add(domains, (void *)domain);
            }
        }
    }
    return domains;
}

bool
nvl_lists_disagree(const struct nmxc_state *state, const struct nmxc_gpu *gpu)
{
    const struct nmxc_partition *named = nmxc_find_partition(state, gpu->partition_id);

    return named && named != nmxc_partition_of(state, gpu->uid);
}

static bool
is_consistent(const struct nmxc_state *state)
{
    FOR_EACH (struct nmxc_gpu, gpu, state->gpus) {
        if (nvl_lists_disagree(state, gpu)) {
            return false;
        }
    }
    return true;
}

struct nmxc_state *
nvl_read(struct nmxc *nmxc, GError **error)
{
    for (int attempt = 1; attempt < READ_ATTEMPTS; attempt++) {
        struct nmxc_state *state = nmxc_read(nmxc, error);

        if (!state || is_consistent(state)) {
            return state;
        }
        nmxc_state_free(state);
    }
    return nmxc_read(nmxc, error);
}

void
nvl_reading_free(void *pointer)
{
    struct nvl_reading *reading = pointer;

    if (reading) {
        g_free(reading->name);
        nmxc_state_free(reading->state);
        g_clear_error(&reading->error);
        g_free(reading);
    }
}

bool
nvl_check_read(const struct nvl_reading *reading, GError **error)
{
    if (reading->error) {
        return fail(error, ERROR_UNKNOWN, "%s", reading->error->message);
    }
    return true;
}

struct nvl_reading *
nvl_read_domain(const struct nvl_domain *domain, int seconds)
{
    struct nvl_reading *reading = g_new0(struct nvl_reading, 1);
    g_autoptr(nmxc_t) nmxc = nmxc_open(domain, deadline_in(seconds), &reading->error);

    reading->name = g_strdup(domain->name);
    if (nmxc) {
        reading->state = nvl_read(nmxc, &reading->error);
    }
    nvl_note_seen(domain, reading->state, reading->error);
    return reading;
}

struct domain_question {
    const struct nvl_domain *domain;
    int seconds;
    struct nvl_reading *reading;
};

static void
ask(void *item, void *context G_GNUC_UNUSED)
{
    struct domain_question *question = item;

    question->reading = nvl_read_domain(question->domain, question->seconds);
}

GPtrArray *
nvl_read_domains(const GPtrArray *domains, int seconds)
{
    g_autoptr(GPtrArray) questions = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *readings = g_ptr_array_new_with_free_func(nvl_reading_free);

    FOR_EACH (struct nvl_domain, domain, domains) {
        struct domain_question question = {domain, seconds, NULL};

        g_ptr_array_add(questions, g_memdup2(&question, sizeof question));
    }
    parallel_each(questions, PARALLEL_CONNECTIONS, ask, NULL);
    FOR_EACH (struct domain_question, question, questions) {
        g_ptr_array_add(readings, question->reading);
    }
    return readings;
}

GPtrArray *
nvl_recently_seen(const GPtrArray *domains, int age, int seconds)
{
    GPtrArray *records = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    g_autoptr(GPtrArray) stale = g_ptr_array_new();

    FOR_EACH (struct nvl_domain, domain, domains) {
        json_t *record = nvl_last_seen(domain, age);

        g_ptr_array_add(records, record);
        if (!record) {
            g_ptr_array_add(stale, (void *)domain);
        }
    }

    g_autoptr(GPtrArray) readings = nvl_read_domains(stale, seconds);

    for (guint i = 0, next = 0; i < records->len; i++) {
        if (!records->pdata[i]) {
            const struct nvl_reading *reading = readings->pdata[next++];

            records->pdata[i] = nvl_seen_new(domains->pdata[i], reading->state, reading->error);
        }
    }
    return records;
}

int
nvl_reading_seconds(const struct settings *settings)
{
    return 3 * settings->connect_timeout;
}
