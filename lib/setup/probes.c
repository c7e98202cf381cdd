/* What a check tries on each host, beyond its files. */
#include "doctor/proof_template.h"
#include "model/host_mode.h"
#include "setup/run.h"
#include "util/each.h"
#include "util/text.h"

/* Those of an earlier release do not know the option, and say so with status 2. */
static const char load_script[] =
    "cd \"$1/onefabric\"; shift; for program; do said=$(./$program --version 2>&1 </dev/null) || [ $? = 2 ] || { echo \"$said\" >&2; exit 1; }; echo \"$said\"; done";

static const char order_script[] =
    "for f in \"$1\"/vnm/dummy/*.d/*; do case ${f##*/} in 50-onefabric) ;; [0-4]* | 50-[a-n]*) [ -x \"$f\" ] || { echo \"$f\" >&2; exit 1; } ;; esac; done";

static bool
conclude(struct run *run, const struct site_host *host, const char *item, char *output,
         const GError *error, const char *good, const char *fix)
{
    if (output) {
        item_add(run, host->name, item, "ok", NULL, "%s", good);
    } else {
        item_add(run, host->name, item, "failed", NULL, "%s%s", error->message, fix);
    }
    g_free(output);
    return output != NULL;
}

static char *
attribute(const char *probe, const char *name)
{
    const char *start = strstr(probe, name);

    start = start ? start + strlen(name) + strlen("=\"") : "";
    return g_strndup(start, strcspn(start, "\""));
}

static void
probe_board(struct run *run, const struct site_host *host, struct machine *machine)
{
    /* Else the probe may repeat what Fabric Manager said a minute ago. */
    const char *script = "\"$1/onefabric/host\" refresh; \"$1/onefabric/host\" probe";
    g_autoptr(GError) error = NULL;
    g_autofree char *probe =
        machine_run(machine, &error, NULL, script, run->settings->remotes_dir, NULL);

    if (!probe) {
        item_fail(run, host->name, "service-vm", error);
        return;
    }

    g_autofree char *state = attribute(probe, "ONEFABRIC_NVSWITCH_STATE");
    g_autofree char *detail = attribute(probe, "ONEFABRIC_NVSWITCH_DETAIL");

    if (g_str_equal(state, "READY")) {
        item_add(run, host->name, "service-vm", "ok", NULL, "%s", detail);
        item_add(run, host->name, "gpu-map", "ok", NULL, "it covers the board");
    } else if (g_str_equal(state, "UNMAPPED")) {
        item_add(run, host->name, "service-vm", "ok", NULL, "Fabric Manager answers");
        item_add(run, host->name, "gpu-map", "failed", NULL, "%s", detail);
    } else {
        item_add(run, host->name, "service-vm", g_str_equal(state, "NONE") ? "ok" : "failed", NULL,
                 "%s", detail);
    }
}

static bool
try_programs(struct run *run, const struct site_host *host, struct machine *machine)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *said =
        machine_run(machine, &error, NULL, load_script, run->settings->remotes_dir, "host",
                    "request", run->run_on == RUN_ON_HOST ? "sync" : NULL, NULL);

    if (!said) {
        item_add(run, host->name, "programs", item_needs_operator(run), NULL,
                 "%s; install the package onefabric-host there, and run 'sudo onefabric setup'",
                 error->message);
        return false;
    }

    g_auto(GStrv) own = text_capture("(?m)^(onefabric \\S+) /usr/libexec/onefabric/host/", said);

    if (own) {
        item_add(
            run, host->name, "programs", "note", NULL,
            "the front-end's do not suit it, so it runs those of its own package, %s; upgrade that with the front-end",
            own[1]);
    } else {
        item_add(run, host->name, "programs", "ok", NULL, "they load");
    }
    return true;
}

static void
try_current_programs(struct run *run, struct site_host *host, struct machine *machine,
                     const void *context G_GNUC_UNUSED)
{
    if (host->is_current) {
        try_programs(run, host, machine);
    }
}

void
probes_try_programs(struct run *run)
{
    hosts_each(run, try_current_programs, NULL);
}

static void
probe(struct run *run, struct site_host *host, struct machine *machine,
      const void *context G_GNUC_UNUSED)
{
    const char *tree = run->settings->remotes_dir;
    g_autofree char *id = g_strdup_printf("--host-id=%d", host->id);
    GError *errors[3] = {NULL};
    char *output = NULL;

    if (try_programs(run, host, machine)) {
        output = machine_run(machine, &errors[0], NULL, "\"$1/onefabric/request\" check 0 \"$2\"",
                             tree, id, NULL);
        conclude(run, host, "request", output, errors[0], "a hook's request is answered", "");
        probe_board(run, host, machine);
    }
    output = machine_run(machine, &errors[1], NULL, order_script, tree, NULL);
    conclude(
        run, host, "hooks", output, errors[1], "nothing stands before ours",
        " is not executable, so the dummy driver stops before our hook; remove it from the front-end's remotes");
    if (run->run_on == RUN_ON_FRONTEND && g_strcmp0(host->seen_from, "127.0.0.1") != 0) {
        output = machine_run(
            machine, &errors[2], NULL,
            "[ ! -e \"$1\" ] || [ -e /etc/one/oned.conf ] || { echo \"$1\" >&2; exit 1; }",
            "/etc/one/onefabric/leaf_key", NULL);
        conclude(
            run, host, "secrets", output, errors[2], "it holds no leaf key",
            " is not needed with run_on = frontend; remove it, and run 'onefabric setup --rotate leaf-key'");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++) {
        g_clear_error(&errors[i]);
    }
}

static void
check_wiring(struct run *run, struct host *host, GHashTable *cloud_wiring)
{
    const char *problem = host->bad_rows->len ? host->bad_rows->pdata[0] : NULL;
    g_autofree char *edit = host_unapproved_edit(host);
    pci_address_t address = 0;

    host_blame_shared_ports(host, cloud_wiring);
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (pci_id_listed(device->id, run->settings->fabric_nics) &&
            !wiring_find(host->wires, device->address)) {
            item_add(
                run, host->name, "wiring", "note", NULL,
                "%s has no wiring, so a VM with it is refused; add it with 'onefabric wiring import'",
                pci_format(device->address).text);
        }
    }
    FOR_EACH (struct wire, wire, host->wires) {
        if (!problem && wire->problem) {
            address = wire->address;
            problem = wire->problem;
        }
    }
    if (edit) {
        item_add(
            run, host->name, "wiring", "failed", NULL,
            "%s, which is not approved; if the edit is yours, run 'onefabric wiring approve --host %d'",
            edit, host->id);
    }
    if (problem) {
        item_add(run, host->name, "wiring", "failed", NULL,
                 "%s%s%s; correct it with 'onefabric wiring import'",
                 address ? pci_format(address).text : "", address ? ": " : "", problem);
    }
}

/* The most that a host with a Service VM has. */
static int
count_gpus_to_prove(const GPtrArray *hosts)
{
    int most = 0;

    FOR_EACH (struct host, host, hosts) {
        int gpus = 0;

        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            gpus += pci_is_gpu(device->id);
        }
        if (host->reported.nvswitch_state && !g_str_equal(host->reported.nvswitch_state, "NONE")) {
            most = MAX(most, gpus);
        }
    }
    return most;
}

/* Isolation does not need one, so it fails only if the settings name a wrong one. */
static void
check_proof_template(struct run *run)
{
    int gpus = count_gpus_to_prove(run->request->hosts);
    g_autoptr(GError) error = NULL;

    if (!gpus) {
        return;
    }
    if (proof_template_find(run->request->one, run->settings, gpus, &error) >= 0) {
        item_add(run, "oned", "proof-template", "ok", NULL, "it asks for all GPUs of a host");
    } else if (!*run->settings->proof_template) {
        item_add(run, "oned", "proof-template", "note", NULL, "%s", error->message);
    } else {
        item_fail(run, "oned", "proof-template", error);
    }
}

void
probes_run(struct run *run)
{
    g_autoptr(GHashTable) cloud_wiring = hosts_wiring(run->request->hosts);

    hosts_each(run, probe, NULL);
    FOR_EACH (struct host, host, run->request->hosts) {
        check_wiring(run, host, cloud_wiring);
        if (host->reported.mode && !host_enforces(host)) {
            item_add(run, host->name, "mode", "note", NULL,
                     "its mode is %s, so it isolates nobody until 'onefabric mode enforce'",
                     host->reported.mode);
        }
    }
    check_proof_template(run);
}
