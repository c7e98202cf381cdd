/* What each InfiniBand fabric must have. */
#include "planes/infiniband/judge.h"
#include "planes/infiniband/ufm.h"
#include "planes/infiniband/ufm_client.h"
#include "setup/run.h"
#include "util/each.h"
#include "util/file.h"

#define WITNESSES 4

/* The one where setup runs has the files that count. */
static void
share_file(struct run *run, const char *path, const char *mode)
{
    g_autofree char *text = path && *path ? file_read_text(path, NULL) : NULL;

    FOR_EACH (struct machine, frontend, text ? run->frontends : NULL) {
        if (frontend->connection) {
            item_put(run, frontend, &(struct file){"fabric-file", path, mode, true}, text);
        }
    }
}

static void
check_keys(struct run *run, const struct ib_link *link)
{
    g_autoptr(json_t) settings = ufm_get(link->ufm, "/app/smconf", NULL);
    const char *fault = settings ? ufm_judge_keys(settings)
                                 : "UFM does not show them; make sure that m_key_per_port is on";

    item_add(run, link->fabric->name, "management-keys",
             !fault     ? "ok"
             : settings ? item_needs_operator(run)
                        : "note",
             NULL, "%s", fault ? fault : "set");
}

static bool
check_default_partition(struct run *run, struct ib_link *link, GError **error)
{
    g_autoptr(ib_state_t) state = link->backend->read(link, NULL, error);
    GHashTable *inventory = state ? ib_known_inventory(link, error) : NULL;
    g_autoptr(GList) hosts = inventory ? g_hash_table_get_keys(inventory) : NULL;
    g_autoptr(GArray) guids = g_array_new(FALSE, FALSE, sizeof(guid_t));
    g_auto(ib_ports_t) ports = {0};
    bool certain = false;

    if (!inventory) {
        return false;
    }
    for (const GList *host = hosts; host && guids->len < WITNESSES; host = host->next) {
        const struct ib_port *port = g_hash_table_lookup(inventory, host->data);

        if (!port->down) {
            g_array_append_vals(guids, host->data, 1);
        }
    }
    ib_ports_read(link, guids, &ports);
    if (ports.silence) {
        item_add(run, link->fabric->name, "port-tables", item_needs_operator(run), NULL, "%s",
                 ports.silence);
    }

    const char *open = ib_openness(
        &(struct ib_view){.fabric = link->fabric, .state = state, .ports = ports}, &certain);

    item_add(run, link->fabric->name, "default-partition", open ? item_needs_operator(run) : "ok",
             NULL, "%s", open ? open : "hosts are limited members");
    return true;
}

void
fabrics_set_up(struct run *run)
{
    FOR_EACH (struct fabric, fabric, run->settings->fabrics) {
        g_autoptr(GError) error = NULL;

        /* What is wrong with a file may be a password in it, which a dry run would show. */
        share_file(run, fabric->problem ? NULL : fabric->path, "640");
        share_file(run, fabric->ca_file, "644");
        share_file(run, fabric->certificate_file, "644");
        share_file(run, fabric->key_file, "600");
        share_file(run, fabric->password_file, "600");
        share_file(run, fabric->token_file, "600");
        share_file(run, fabric->sa_key_file, "600");
        if (run->run_on != RUN_ON_FRONTEND) {
            item_add(run, fabric->name, "run-on", "failed", NULL,
                     "InfiniBand needs run_on = frontend; run 'onefabric setup --run-on frontend'");
        }
        if (!fabric->enabled && !fabric->problem) {
            item_add(run, fabric->name, "login", "note", NULL,
                     "it is disabled, so no VM can start with one of its ports");
            continue;
        }

        g_autoptr(ib_link_t) link =
            ib_open(run->settings, fabric, deadline_in(run->settings->sync_timeout), &error);

        if (!link || !check_default_partition(run, link, &error)) {
            item_add(run, fabric->name, "login", item_needs_operator(run), NULL, "%s",
                     error->message);
        } else if (link->ufm) {
            check_keys(run, link);
        }
    }
}
