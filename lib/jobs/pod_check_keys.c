#include "jobs/pod_check_keys.h"

#include "audit/audit.h"
#include "planes/setup_steps.h"
#include "util/each.h"
#include "util/file.h"
#include "util/parallel.h"

#define KNOWN_HOSTS_MODE 0640

struct key_scan {
    struct ssh_target target;
    struct ssh_host_key key;
};

static void
free_scan(void *data)
{
    struct key_scan *scan = data;

    g_free(scan->key.fingerprint);
    g_free(scan->key.entry);
    g_free(scan);
}

/* The check that follows says why a switch does not answer. */
static void
run_scan(void *item, void *data)
{
    struct key_scan *scan = item;
    const struct settings *settings = data;

    ssh_scan(&scan->target, deadline_in(settings->connect_timeout), &scan->key, NULL);
}

static GPtrArray *
find_new_keys(const struct settings *settings, const GPtrArray *switches)
{
    GPtrArray *scans = g_ptr_array_new_with_free_func(free_scan);
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct ssh_target));

    FOR_EACH_PLANE (plane) {
        if (plane->pod_checker) {
            plane->setup->list_logins(settings, switches, targets);
        }
    }
    FOR_EACH_VALUE (struct ssh_target, target, targets) {
        g_ptr_array_add(scans,
                        g_memdup2(&(struct key_scan){.target = *target}, sizeof(struct key_scan)));
    }
    parallel_each(scans, PARALLEL_CONNECTIONS, run_scan, (void *)settings);
    for (guint i = scans->len; i-- > 0;) {
        const struct key_scan *scan = scans->pdata[i];

        if (!scan->key.fingerprint || scan->key.known || scan->key.changed) {
            g_ptr_array_remove_index(scans, i);
        }
    }
    return scans;
}

static bool
append_keys(const char *path, const GPtrArray *scans, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *former = file_read_text(path, &cause);
    g_autoptr(GString) text = g_string_new(former);

    if (!former && !error_is(cause, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (text->len && !g_str_has_suffix(text->str, "\n")) {
        g_string_append_c(text, '\n');
    }
    FOR_EACH (struct key_scan, scan, scans) {
        g_string_append(text, scan->key.entry);
    }
    return file_replace_with_mode(path, text->str, KNOWN_HOSTS_MODE, error);
}

bool
pod_record_host_keys(const struct job_context *context, const GPtrArray *switches, bool yes,
                     GError **error)
{
    g_autoptr(GPtrArray) scans = find_new_keys(context->settings, switches);

    if (!scans->len) {
        return true;
    }
    FOR_EACH (struct key_scan, scan, scans) {
        job_progress(context, "%s shows the host key %s", scan->target.host, scan->key.fingerprint);
    }
    if (!job_confirm(context, yes, "trusts these host keys, also for changes to the leaves")) {
        return fail(
            error, ERROR_FAILED,
            "no key was recorded; compare the keys with those on the switches' consoles, then add --yes");
    }

    bool is_stored = append_keys(context->settings->leaf_known_hosts, scans, error);

    FOR_EACH (struct key_scan, scan, scans) {
        audit_record(context->settings, context->actor, "setup", is_stored ? "done" : "failed",
                     &(struct finding){.host_id = -1,
                                       .vm_id = -1,
                                       .device = (char *)scan->target.host,
                                       .wanted = scan->key.fingerprint,
                                       .detail = "host key"});
    }
    return is_stored;
}
