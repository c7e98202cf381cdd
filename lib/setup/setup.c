/* The order of the steps.  No moment of a setup that succeeds refuses a VM that could boot before.
 */
#include "setup/setup.h"

#include "setup/lines.h"
#include "setup/run.h"
#include "util/each.h"
#include "util/file.h"

static void
site_host_free(void *pointer)
{
    struct site_host *host = pointer;

    g_free(host->name);
    g_free(host->seen_from);
    g_free(host->keys);
    g_free(host);
}

static bool
is_chosen(const struct setup_request *request, int id)
{
    if (!request->chosen) {
        return true;
    }
    FOR_EACH (struct host, host, request->chosen) {
        if (host->id == id) {
            return true;
        }
    }
    return false;
}

static void
add_host(struct run *run, int id, const char *name, bool reachable)
{
    struct site_host host = {.id = id,
                             .name = g_strdup(name),
                             .reached = reachable,
                             .is_held = !is_chosen(run->request, id)};

    g_ptr_array_add(run->hosts, g_memdup2(&host, sizeof host));
}

/* Without oned, the keys that we authorised still name the hosts. */
static void
add_authorised_hosts(struct run *run)
{
    g_autoptr(GPtrArray) names = keys_host_names();

    FOR_EACH (char, name, names) {
        add_host(run, -1, name, true);
    }
}

static void
add_hosts(struct run *run)
{
    FOR_EACH (struct host, host, run->request->hosts) {
        if (host->is_kvm) {
            add_host(run, host->id, host->name, !host->offline);
        }
        if (host->is_kvm && host->offline && run->request->rotate_host_keys) {
            item_add(
                run, host->name, "key", "todo", NULL,
                "it is offline, so its old key is still accepted; repeat this once it is back");
        }
        if (host->is_kvm && host->offline && !run->request->undo) {
            item_add(
                run, host->name, "login", "note", NULL,
                "it is offline; when you enable it, run setup again, or it may refuse VMs with PCI devices");
        }
    }
    if (!run->request->hosts) {
        add_authorised_hosts(run);
    }
}

static bool
choose_run_on(struct run *run)
{
    g_autofree char *path = settings_file();
    g_autofree char *text = file_read_text(path, NULL);
    g_autofree char *theirs = lines_set(text, "");
    int asked = run->request->run_on;

    if (asked >= 0) {
        run->run_on = asked;
    } else if (settings_text_sets(text, "run_on")) {
        run->run_on = run->settings->run_on;
    } else {
        run->run_on = RUN_ON_FRONTEND;
    }
    if (settings_text_sets(theirs, "run_on") && run->run_on != run->settings->run_on) {
        item_add(run, g_get_host_name(), "settings", "failed", NULL,
                 "%s sets run_on otherwise; change it there", path);
        return false;
    }
    return true;
}

static bool
check_rotation(struct run *run)
{
    bool on_host = run->run_on == RUN_ON_HOST;

    if (on_host ? run->request->rotate_host_keys : run->request->rotate_token) {
        item_add(run, g_get_host_name(), "settings", "failed", NULL,
                 "nothing was done: --rotate %s has nothing to replace with run_on = %s",
                 on_host ? "host-keys" : "token", on_host ? "host" : "frontend");
        return false;
    }
    return true;
}

/* A host that gets the gate without having been told to observe would begin to refuse VMs. */
static bool
check_all_were_told(struct run *run)
{
    const struct setup_request *request = run->request;
    bool all = true;

    FOR_EACH (struct site_host, host, run->hosts) {
        FOR_EACH (struct host, known, request->hosts) {
            if (known->id == host->id && !host->reached && !known->offline &&
                !known->reported.version && !request->force && !request->check) {
                item_add(
                    run, host->name, "mode", "failed", NULL,
                    "it could not be told to observe, so nothing more was done; mend that, set it offline, or add --force");
                all = false;
            }
        }
    }
    return all;
}

static bool
install(struct run *run)
{
    bool reports_only = run->request->check || run->request->dry_run;
    bool ready =
        (release_check(run) || run->request->check) && choose_run_on(run) && check_rotation(run);

    if (ready) {
        hosts_prepare(run);
        ready = check_all_were_told(run);
    }
    if (ready && !frontends_install(run) && !reports_only) {
        ready = false;
    }
    /* Also if setup stops here: the operator now counts on isolation. */
    keys_end_approval(run);
    if (!ready) {
        return false;
    }
    leaves_set_up(run);
    fabrics_set_up(run);
    oned_set_hooks(run);
    oned_hide_switches(run);
    oned_hide_bridges(run);

    g_autofree char *credentials = NULL;

    if (run->run_on == RUN_ON_HOST) {
        credentials = account_credentials(run);
    }

    /* A new key is authorised before it is used, and an old one only until then. */
    if (!reports_only && run->run_on == RUN_ON_FRONTEND) {
        keys_authorise(run);
    }
    remotes_distribute(run);
    hosts_configure(run, credentials);
    keys_authorise(run);
    if (credentials || run->run_on == RUN_ON_FRONTEND) {
        account_tidy(run, credentials);
    }
    if (run->request->check) {
        probes_run(run);
        pci_lists_check(run);
    } else if (!reports_only) {
        probes_try_programs(run);
    }
    scheduler_check(run);
    oned_check_restrictions(run);
    return true;
}

/* Hosts are switched off first, so that nothing after it can touch a device or refuse a VM. */
static void
undo(struct run *run)
{
    hosts_prepare(run);
    if (run->request->hosts) {
        oned_set_hooks(run);
        oned_hide_switches(run);
        oned_hide_bridges(run);
    } else {
        item_add(
            run, "oned", "state-hooks", "failed", NULL,
            "oned does not answer, so our hooks stay there, where they fail without harm; repeat this once it is back");
    }
    frontends_install(run);
    if (run->request->hosts) {
        remotes_distribute(run);
    }
    hosts_configure(run, NULL);
    keys_authorise(run);
    if (run->request->hosts) {
        account_tidy(run, NULL);
        scheduler_check(run);
        oned_check_restrictions(run);
    }
}

json_t *
setup_run(const struct setup_request *request, bool *installed)
{
    g_autoptr(GPtrArray) frontends = g_ptr_array_new_with_free_func(machine_close);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(site_host_free);
    struct run run = {.request = request,
                      .settings = request->settings,
                      .frontends = frontends,
                      .hosts = hosts,
                      .items = json_array()};

    g_mutex_init(&run.mutex);
    frontends_open(&run);
    add_hosts(&run);
    *installed = false;
    if (request->undo) {
        undo(&run);
    } else {
        *installed = install(&run);
    }
    g_ptr_array_unref(run.zone);
    g_mutex_clear(&run.mutex);
    return run.items;
}
