#include "planes/nvl72/setup.h"

#include "planes/nvl72/credentials.h"
#include "planes/nvl72/identity.h"
#include "planes/nvl72/reading.h"
#include "planes/nvl72/registry_answer.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "util/each.h"

#define NEEDS_FRONTEND                                                                             \
    "NVLink domains need run_on = frontend, since their keys stay there; run 'onefabric setup "    \
    "--run-on frontend'"

static void
check_credentials(const struct device_setup *setup, const struct nvl_domain *domain)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *warning = NULL;

    if (!nvl_credentials_check(domain, &warning, &error) || warning) {
        setup->add(setup, domain->name, "certificates", error ? setup->needs_operator : "note",
                   NULL, "%s", error ? error->message : warning);
    } else if (domain->security == NVL_MTLS) {
        setup->add(setup, domain->name, "certificates", "ok", NULL, "valid, with a private key");
    }
    if (domain->security != NVL_MTLS) {
        setup->add(setup, domain->name, "security", "note", NULL,
                   "without mTLS, anybody who can reach the controller can join any GPUs; turn "
                   "mTLS on in NMX-C");
    }
}

static void
report_domain(const struct device_setup *setup, const struct nvl_domain *domain,
              const struct nvl_reading *reading)
{
    /* What is wrong with a file may be a key in it, which a dry run would show. */
    if (!domain->problem) {
        setup->share_file(setup, domain->path, "640");
        setup->share_file(setup, domain->ca_file, "600");
        setup->share_file(setup, domain->certificate_file, "600");
        setup->share_file(setup, domain->key_file, "600");
        check_credentials(setup, domain);
    }
    if (!setup->syncs_on_frontend) {
        setup->add(setup, domain->name, "run-on", "failed", NULL, NEEDS_FRONTEND);
    }
    if (!reading->state) {
        setup->add(setup, domain->name, "login", setup->needs_operator, NULL, "%s",
                   reading->error->message);
        return;
    }
    setup->add(setup, domain->name, "login", reading->state->trouble ? "note" : "ok", NULL,
               "its controller lists %u GPUs%s%s", reading->state->gpus->len,
               reading->state->trouble ? ", but " : "",
               reading->state->trouble ? reading->state->trouble : "");
    if (nmxc_find_partition(reading->state, NMXC_DEFAULT_PARTITION)) {
        setup->add(setup, domain->name, "default-partition", setup->needs_operator, NULL,
                   "its GPUs all reach each other; remove it with 'onefabric fabric enforce %s'",
                   domain->name);
    } else {
        setup->add(setup, domain->name, "default-partition", "ok", NULL, "it is removed");
    }

    g_autofree char *fullness = nvl_describe_fullness(setup->settings, reading->state);

    if (fullness) {
        setup->add(setup, domain->name, "multicast-groups", "note", NULL, "%s", fullness);
    }
}

/* Returns the item's result.  'readings' are in the order of the domains. */
static const char *
judge_gpu(const struct device_setup *setup, const GPtrArray *readings, const struct wire *wire,
          GString *detail)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *explanation = NULL;
    guint index = 0;

    g_string_printf(detail, "the GPU at %s: ", pci_format(wire->address).text);
    if (wire->problem) {
        g_string_append(detail, wire->problem);
        return setup->needs_operator;
    }

    const struct nvl_domain *domain = nvl_domain_of(setup->settings, wire, &error);

    if (!g_ptr_array_find(nvl72_config(setup->settings)->domains, domain, &index)) {
        g_string_append(detail, error->message);
        return setup->needs_operator;
    }

    const struct nvl_reading *reading = readings->pdata[index];

    if (!reading->state) {
        g_string_append_printf(detail, "its domain %s cannot be read", domain->name);
        return "unknown";
    }
    if (nvl_identify(reading->state, wire, &explanation) != NVL_AS_WIRED) {
        g_string_append(detail, explanation);
        return setup->needs_operator;
    }
    return "ok";
}

static void
report_tray(const struct device_setup *setup, const GPtrArray *readings, const struct host *host)
{
    g_autoptr(GString) detail = g_string_new(NULL);
    int wired = 0;

    FOR_EACH (struct wire, wire, host->wires) {
        if (wire_role(wire) != &nvlink_role) {
            continue;
        }

        const char *result = judge_gpu(setup, readings, wire, detail);

        if (!g_str_equal(result, "ok")) {
            setup->add(setup, host->name, "nvlink-gpus", result, NULL, "%s", detail->str);
            return;
        }
        wired++;
    }
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (nvl_is_rack_gpu(device->id) && !wiring_find(host->wires, device->address)) {
            setup->add(setup, host->name, "nvlink-gpus", "note", NULL,
                       "no VM can have the GPU at %s until 'onefabric wiring import' records it",
                       pci_format(device->address).text);
            return;
        }
    }
    if (wired) {
        setup->add(setup, host->name, "nvlink-gpus", "ok", NULL,
                   "its domain has all %d as they are wired", wired);
    }
}

static void
check(const struct device_setup *setup)
{
    const GPtrArray *domains = nvl72_config(setup->settings)->domains;
    g_autoptr(GPtrArray) readings = nvl_read_domains(domains, nvl_reading_seconds(setup->settings));

    for (guint i = 0; i < domains->len; i++) {
        report_domain(setup, domains->pdata[i], readings->pdata[i]);
    }
    FOR_EACH (struct host, host, setup->hosts) {
        report_tray(setup, readings, host);
    }
}

const struct setup_steps nvl_setup = {.check = check};

bool
nvl_check_access(const struct settings *settings G_GNUC_UNUSED, const struct host *host,
                 GError **error)
{
    if (host_has_port_on(host, nvlink_role.plane)) {
        return fail(error, ERROR_FAILED, NEEDS_FRONTEND);
    }
    return true;
}
