#include "planes/nvl72/discover.h"

#include "planes/nvl72/identity.h"
#include "planes/nvl72/reading.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "util/each.h"

struct domain_survey {
    const struct settings *settings;
    const GPtrArray *domains;
    const GPtrArray *readings; /* struct nvl_reading, one for each of those. */
    json_t *rows;
};

static const struct nvl_reading *
reading_of(const struct domain_survey *survey, const struct nvl_domain *domain)
{
    guint index = 0;

    g_ptr_array_find((GPtrArray *)survey->domains, domain, &index);
    return survey->readings->pdata[index];
}

static bool
lists_gpu(const struct domain_survey *survey, const struct nvl_domain *domain,
          const struct wire *wire)
{
    const struct nmxc_state *state = reading_of(survey, domain)->state;

    return state && nmxc_find_gpu(state, wire_gpu_uid(wire));
}

/* Says where the GPU is, if that is another domain than its row's; or NULL. */
static char *
find_elsewhere(const struct domain_survey *survey, const struct wire *wire)
{
    FOR_EACH (struct nvl_domain, domain, survey->domains) {
        if (wire_is_in_domain(wire, domain) || !lists_gpu(survey, domain, wire)) {
            continue;
        }

        const struct nmxc_state *state = reading_of(survey, domain)->state;
        g_autofree char *moved = NULL;

        if (nvl_identify(state, wire, &moved) == NVL_MOVED) {
            return g_strdup_printf("it is in domain %s, since %s", domain->name, moved);
        }
        return g_strdup_printf("it is in domain %s, so its row needs the UUID %s in place of %s",
                               domain->name, domain->domain_uuid, wire_domain_uuid(wire));
    }
    return NULL;
}

/* Returns a status, and sets *detail unless that is "ok". */
static const char *
judge(const struct domain_survey *survey, const struct wire *wire, char **detail)
{
    static const char *const statuses[] = {[NVL_AS_WIRED] = "ok",
                                           [NVL_ABSENT] = "silent",
                                           [NVL_REPLACED] = "miscabled",
                                           [NVL_MOVED] = "miscabled"};
    g_autoptr(GError) error = NULL;

    *detail = wire->problem ? g_strdup(wire->problem) : find_elsewhere(survey, wire);
    if (*detail) {
        return "miscabled";
    }

    const struct nvl_domain *domain = nvl_domain_of(survey->settings, wire, &error);

    if (!domain || !nvl_check_read(reading_of(survey, domain), &error)) {
        *detail = g_strdup(error->message);
        return "unknown";
    }
    return statuses[nvl_identify(reading_of(survey, domain)->state, wire, detail)];
}

static json_t *
add_row(json_t *rows, const char *status, const char *detail)
{
    json_t *row = json_pack("{s:n, s:n, s:s, s:o}", "host", "pci_address", "status", status,
                            "detail", json_text(detail));

    json_array_append_new(rows, row);
    return row;
}

static void
set_values(json_t *row, const struct wire *wire)
{
    for (const struct wire_attribute *each = nvlink_role.attributes; each->name; each++) {
        json_object_set_new(row, each->column, json_text(wire_spelling(wire, each->name)));
    }
}

/* A row shows what is recorded, never what the domain has in its place: only the host can tell
 * which GPUs are its own. */
static void
add_wired(const struct domain_survey *survey, const struct host *host, const struct wire *wire)
{
    g_autofree char *detail = NULL;
    const char *status = judge(survey, wire, &detail);
    json_t *row = add_row(survey->rows, status, detail);

    json_object_set_new(row, "host", json_text(host->name));
    json_object_set_new(row, "pci_address", json_string(pci_format(wire->address).text));
    set_values(row, wire);
}

static void
add_unwired(const struct domain_survey *survey, const struct nvl_domain *domain, GHashTable *wired)
{
    const struct nvl_reading *reading = reading_of(survey, domain);
    json_t *rows = survey->rows;

    if (!reading->state) {
        add_row(rows, "unknown", reading->error->message);
        return;
    }
    FOR_EACH (struct nmxc_gpu, gpu, reading->state->gpus) {
        if (g_hash_table_contains(wired, nvl_uid_key(gpu->uid).text)) {
            continue;
        }

        struct nvl_uid_text uid = nvl_uid_format(gpu->uid);
        g_autofree char *tray = g_strdup_printf("%" G_GUINT64_FORMAT, gpu->tray_index);
        g_autofree char *module = g_strdup_printf("%u", gpu->location.module_id);
        struct wire *seen = wire_new_nvlink(
            0, (struct nvl_row){uid.text, gpu->chassis_serial, tray, module, domain->domain_uuid});

        set_values(add_row(rows, "new", "no host has it; import nvidia-smi's CSV from its tray"),
                   seen);
        wire_free(seen);
    }
}

bool
nvl_can_discover(const struct discovery *discovery)
{
    return nvl72_config(discovery->settings)->domains->len && !discovery->only_switches;
}

json_t *
nvl_discover(const struct discovery *discovery, GPtrArray *columns)
{
    json_t *rows = json_array();

    if (discovery->only_switches) {
        return rows;
    }

    const struct settings *settings = discovery->settings;
    const GPtrArray *domains = nvl72_config(settings)->domains;
    g_autoptr(GPtrArray) readings = nvl_read_domains(domains, nvl_reading_seconds(settings));
    g_autoptr(GHashTable) wired = hosts_wiring(discovery->hosts);
    const struct domain_survey survey = {settings, domains, readings, rows};

    FOR_EACH (struct host, host, discovery->hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire_role(wire) == &nvlink_role) {
                add_wired(&survey, host, wire);
            }
        }
    }
    FOR_EACH (struct nvl_domain, domain, domains) {
        add_unwired(&survey, domain, wired);
    }
    for (const struct wire_attribute *each = nvlink_role.attributes; each->name; each++) {
        if (json_array_size(rows)) {
            g_ptr_array_add(columns, (char *)each->column);
        }
    }
    return rows;
}
