/* Actions on the host as a whole. */
#include "actions.h"
#include "audit/chain_check.h"
#include "audit/query.h"
#include "model/uncleaned.h"
#include "remote/refusal_notes.h"
#include "remote/starts.h"
#include "shim/host.h"
#include "util/each.h"

json_t *
action_lock(struct session *session, json_t *arguments, GError **error)
{
    deadline_t deadline = session->deadline;

    session->deadline =
        deadline_within(deadline, json_int_at(arguments, "wait", deadline_seconds_left(deadline)));
    if (!session_lock(session, error)) {
        return NULL;
    }
    session->lease_end = deadline + (gint64)json_int_at(arguments, "lease", 0) * G_USEC_PER_SEC;
    session->idle_seconds = json_int_at(arguments, "idle", 0);
    return json_object();
}

/* Like any request, it renews the lease of the lock. */
json_t *
action_renew(struct session *session, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    if (!session_check_lock(session, error)) {
        return NULL;
    }
    return json_object();
}

/* Each running VM may have had a grant, and must not pass for a newcomer. */
static void
mark_grants_lost(const struct session *session, struct facts *facts)
{
    g_ptr_array_set_size(facts->grants, 0);
    FOR_EACH (struct domain, domain, facts->domains) {
        FOR_EACH_VALUE (pci_address_t, address, domain->devices) {
            if (domain->vm_id >= 0 && !pci_set_has(session->inventory->gpus, *address)) {
                facts_set_grant(facts, *address, domain->vm_id, 0, "");
            }
        }
    }
}

json_t *
action_inspect(struct session *session, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    g_autoptr(facts_t) facts = facts_new();
    g_autoptr(json_t) grants = session_read_state("grants", NULL);
    g_autoptr(GError) no_libvirt = NULL;

    if (!session_inventory(session, error)) {
        return NULL;
    }
    mode_parse(host_mode(), &facts->mode);
    starts_list(STARTS_DIR, facts->starts);
    refusal_notes_list(facts->refusals);
    cleaning_free(facts->cleaning);
    facts->cleaning = list_uncleaned(session);
    facts->lacks_gate = !host_has_gate(session->settings->remotes_dir);
    facts->has_nvswitch = session->inventory->has_nvswitch;
    session_add_switches(session, facts);
    if (!session_libvirt(session, &no_libvirt) ||
        !hypervisor_list_domains(session->libvirt, facts, &no_libvirt)) {
        facts->domains_unknown = g_strdup(no_libvirt->message);
    }
    if (!grants || !facts_read_grants(facts, grants, NULL)) {
        facts->grants_problem = g_strdup(
            HOST_STATE_DIR
            "/grants.json on the host is unreadable, damaged or from a later release; 'onefabric sync' rebuilds a damaged one, so do not remove it");
        mark_grants_lost(session, facts);
    }
    return facts_to_json(facts);
}

json_t *
action_audit_log(struct session *session, json_t *arguments, GError **error)
{
    if (json_is_true(json_at(arguments, "check"))) {
        struct chain_reading reading = {.log = LOG_AUDIT,
                                        .since = audit_time_at(arguments, "since"),
                                        .until = audit_time_at(arguments, "until")};

        return chain_check(session->settings, &reading, error);
    }

    int damaged = 0;
    json_t *records = audit_query(session->settings, arguments, &damaged, error);

    if (!records) {
        return NULL;
    }
    return json_pack("{s:o, s:i}", "records", records, "damaged", damaged);
}

/* The host restores partitions without asking oned, and so needs its own note. */
json_t *
action_set_maintenance(struct session *session G_GNUC_UNUSED, json_t *arguments, GError **error)
{
    if (!session_write_state(STATE_MAINTENANCE, arguments, error)) {
        return NULL;
    }
    return json_object();
}

json_t *
action_set_grants(struct session *session, json_t *arguments, GError **error)
{
    g_autoptr(facts_t) checked = facts_new();

    if (!session_check_lock(session, error) || !facts_read_grants(checked, arguments, error)) {
        return NULL;
    }
    if (!session_write_state("grants", arguments, error)) {
        return NULL;
    }
    return json_object();
}

json_t *
action_set_refusal(struct session *session, json_t *arguments, GError **error)
{
    if (!session_check_lock(session, error) ||
        !refusal_notes_set(json_int_at(arguments, "vm", -1), json_at(arguments, "note"), error)) {
        return NULL;
    }
    return json_object();
}
