/* One leaf port: how it is set, and whether it runs so.  No I/O. */
#pragma once

#include "model/plane.h"
#include "planes/ethernet/tree.h"

struct port {
    struct want *want;
    const struct target *target;
    struct finding *finding;
    json_t *live;        /* From live_read_ports(); NULL if the leaf has no such port. */
    GPtrArray *segments; /* Of a server's trunk: vlan_operators_segments(); else NULL. */
};

/* The keys of a port that are ours. */
struct port_setting {
    const char *vrf;
    char *addresses;
    int vni; /* If that is a tenant's VRF. */
    bool has_wired_address;
    size_t address_count;
    bool up;
};
typedef struct port_setting port_setting_t;

struct port_setting port_setting_read(const struct tree *tree, const struct wire *wire);
void port_setting_clear(struct port_setting *setting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(port_setting_t, port_setting_clear)

#define NOT_RUNNING "the leaf does not run its applied configuration"
#define RELOAD_IT "run 'sudo ifreload -a' there, and look at its syslog"
#define NO_SUCH_PORT "the leaf has no such port; correct SPX_LEAF_PORT in the host's wiring"

/* A new object with what must be turned on below the schema's 'port_ipv6' for the wire's address to
 * work.  It is empty unless the operator has turned IPv6 off there. */
json_t *port_ipv6_switches(const struct tree *tree, const struct wire *wire);

/* What, other than a bridge, shows that the port is not ours to change; or NULL. */
char *port_routed_use(const struct tree *tree, const struct wire *wire);

/* Notes a tenant's VRF that the port still runs in, whatever it is set to and should be. */
void port_note_running_vrf(const struct port *port, const struct tree *tree,
                           const struct port_setting *setting, struct finding *finding);

/* For a port that is set as it should be: whether it runs so, and has a link if 'attached'. */
void port_judge_live(const struct port *port, const struct tree *tree, bool attached,
                     struct finding *finding);

/* Whether a live domain or a suspended tenant is behind the port, so that whatever it is open to
 * is a leak. */
bool port_has_user(const struct port *port);
