/* What each leaf must have. */
#include "planes/ethernet/bridge.h"
#include "planes/ethernet/pod_essentials.h"
#include "planes/ethernet/room.h"
#include "planes/ethernet/session.h"
#include "planes/ethernet/settings.h"
#include "planes/ethernet/steps.h"
#include "planes/ethernet/vrf.h"
#include "pod/account.h"
#include "util/each.h"
#include "util/machine.h"
#include "util/text.h"

#define API_PORT 8765

/* On 5.11.3 to 5.16.4, a change of SSH keys takes effect only at the second apply. */
#define APPLY_KEYS "nv config apply\nnv config apply  # some releases need it twice\n"

static char *
commands_to_add_key(const struct settings *settings, const char *public_key)
{
    g_autofree char *commands =
        pod_account_commands(ethernet_config(settings)->leaf_user, public_key);

    return g_strconcat(commands, APPLY_KEYS, NULL);
}

static char *
commands_to_remove_key(const struct settings *settings, const char *public_key)
{
    g_autofree char *path = pod_account_key_words(ethernet_config(settings)->leaf_user, public_key);

    return g_strdup_printf("nv unset %s\n" APPLY_KEYS, path);
}

/* A tenant's gateway is the leaf itself, so a service on all addresses of all VRFs is open to it.
 */
static void
check_exposure(const struct device_setup *setup, struct leaf_session *session, const char *address)
{
    const struct {
        const char *item;
        int port;
        const char *fix;
    } services[] = {
        {"ssh-closed", ethernet_config(setup->settings)->leaf_ssh_port,
         "nv set system ssh-server vrf mgmt\nnv config apply\n"},
        {"api-closed", API_PORT,
         "nv set system api listening-address localhost\nnv config apply\n"},
    };
    g_autoptr(GError) error = NULL;
    g_autofree char *listeners = machine_run(
        &(struct machine){.connection = session->nvue.connection}, &error, NULL, "ss -Hltn", NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(services); i++) {
        g_autofree char *wildcard =
            g_strdup_printf("(?s).*\\s(0\\.0\\.0\\.0|\\*|\\[::\\]):%d\\s.*", services[i].port);

        if (!listeners) {
            setup->add(setup, address, services[i].item, "unknown", NULL, "%s", error->message);
        } else if (text_matches(wildcard, listeners)) {
            setup->add(
                setup, address, services[i].item, setup->needs_operator, services[i].fix,
                "port %d listens on all addresses, so tenants can reach it; on the leaf, run:",
                services[i].port);
        } else {
            setup->add(setup, address, services[i].item, "ok", NULL, "port %d is closed to tenants",
                       services[i].port);
        }
    }
}

static void
check_room(const struct device_setup *setup, const struct tree *tree, const char *address)
{
    const char *pool = ethernet_config(setup->settings)->vlan_pool;
    g_autoptr(GHashTable) offered = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) reserved = g_hash_table_new(NULL, NULL);
    int lost = 0;

    bridge_add_range(offered, pool);
    room_add_reserved_vlans(tree, reserved);
    for (int vlan = 1; vlan <= VLAN_MAX; vlan++) {
        lost += bridge_set_has(offered, vlan) && bridge_set_has(reserved, vlan);
    }
    if (lost) {
        setup->add(
            setup, address, "vlans", "note", NULL,
            "it reserves %d of the VLANs in vlan_pool (%s), which no tenant will get; see 'nv show system global reserved vlan' there",
            lost, pool);
    }
    if (room_for_vrfs(tree) <= 0) {
        setup->add(
            setup, address, "vrfs", "note", NULL,
            "it has no room for another tenant's VRF, since it holds %d at most; remove those that nothing uses",
            MAX_VRFS);
    }
}

static void
check_configuration(const struct device_setup *setup, struct leaf_session *session,
                    const char *address)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(tree_t) tree =
        leaf_session_read_tree(session, deadline_in(setup->settings->leaf_timeout), &error);

    if (!tree) {
        setup->add(setup, address, error_is(error, ERROR_FAILED) ? "release" : "nvue", "failed",
                   NULL, "%s", error->message);
        return;
    }
    if (tree->release) {
        setup->add(setup, address, "release", "ok", NULL, "5.9 or later");
    } else {
        setup->add(
            setup, address, "release", "unknown", NULL,
            "it does not tell its release; check that 'nv show system' shows 5.9 or later there");
    }
    check_room(setup, tree, address);
    if (vrf_check_underlay(tree, &error)) {
        setup->add(setup, address, "underlay", "ok", NULL, "BGP EVPN is set up");
        pod_essentials_read(setup, session, g_steal_pointer(&tree), address);
    } else {
        setup->add(setup, address, "underlay", setup->needs_operator, NULL, "%s", error->message);
    }
}

/* Returns NULL, having said why, if the leaf does not let us in. */
static struct leaf_session *
log_in(const struct device_setup *setup, const char *address, const char *path,
       const char *public_key)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *lines = commands_to_add_key(setup->settings, public_key);
    struct leaf_session *session = leaf_session_open(
        setup->settings, address, path, deadline_in(setup->settings->sync_timeout), &error);

    if (session) {
        setup->add(setup, address, "login", "ok", NULL, "with %s", path);
    } else if (strstr(error->message, SSH_REFUSED)) {
        setup->add(setup, address, "login", setup->needs_operator, lines,
                   "it does not take %s; on the leaf, run these, then repeat setup:", path);
    } else {
        setup->add(setup, address, "login", "failed", NULL, "%s", error->message);
    }
    return session;
}

static bool
examine(const struct device_setup *setup, const struct ssh_target *target,
        const struct login_keys *keys)
{
    g_autoptr(leaf_session_t) session = NULL;

    if (keys->next) {
        session = log_in(setup, target->host, keys->next_path, keys->next);
    }

    bool takes_next_key = session != NULL;

    if (!session) {
        session = log_in(setup, target->host, setup->settings->leaf_key, keys->present);
    }
    if (session) {
        check_configuration(setup, session, target->host);
        check_exposure(setup, session, target->host);
    }
    return takes_next_key;
}

static void
list_logins(const struct settings *settings, const GPtrArray *switches, GArray *targets)
{
    FOR_EACH (char, address, switches) {
        struct ssh_target target = leaf_ssh_target(settings, address);

        g_array_append_val(targets, target);
    }
}

const struct setup_steps ethernet_setup = {
    .list_logins = list_logins,
    .examine = examine,
    .compare = pod_essentials_judge,
    .commands_to_add_key = commands_to_add_key,
    .commands_to_remove_key = commands_to_remove_key,
};
