#include "unit/selftest/guests.h"

#include "fake/hosts/cloud.h"
#include "model/ip.h"
#include "planes/ethernet/guest_routes.h"
#include "util/each.h"
#include "util/text.h"

#define MET "local address: LID 0x01 remote address: LID 0x02 - "
#define HEADINGS "#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps] "

struct guest_faults guest_faults;

/* The HCA on which the latest ib_write_bw listens. */
static guid_t listening;

/* What a guest's context gives each SuperNIC. */
static GHashTable *routes_by_address;

/* The port of a NIC's address, or of its gateway's.  Any other is in no tenant's VRF. */
static struct fake_port
port_of(const char *address)
{
    struct ip_address ip;

    if (!ip_parse(address, &ip)) {
        g_error("%s is no address", address);
    }
    FOR_EACH (struct fake_object, host, fake_oned.pools[FAKE_HOST]) {
        const fake_template_t *row = NULL;

        for (guint i = 0; (row = fake_vector(host->template, "SPX_NIC", i)); i++) {
            if (fake_has(row, "SPX_NIC_IP", address) ||
                fake_has(row, "SPX_NIC_IP", ip_format(ip_peer(ip)).text)) {
                return fake_leaf_port(cloud.leaves[!fake_has(row, "SPX_LEAF_IP", "192.0.2.21")],
                                      fake_get(row, "SPX_LEAF_PORT"));
            }
        }
    }
    return (struct fake_port){.up = true};
}

static bool
arrives(const char *from, const char *to)
{
    struct fake_port source = port_of(from);
    struct fake_port target = port_of(to);

    return source.up && target.up && !guest_faults.vrfs_drop &&
           (source.vni == target.vni || guest_faults.vrfs_leak);
}

static bool
routes_cover(const char *routes, const char *address)
{
    g_auto(GStrv) prefixes = g_strsplit(routes, " ", -1);
    struct ip_address ip;

    for (char **prefix = prefixes; *prefix && ip_parse(address, &ip); prefix++) {
        int length = (int)g_ascii_strtoll(strchr(*prefix, '/') + 1, NULL, 10);
        g_autofree char *own =
            g_strdup_printf("%s/%d", ip_format(ip_network(ip, length)).text, length);

        if (g_str_equal(own, *prefix)) {
            return true;
        }
    }
    return false;
}

static int
get_route(char **words, GString *said)
{
    const char *target = words[4];
    const char *source = words[6];
    struct ip_address ip;

    if (guest_faults.no_script || !ip_parse(source, &ip) ||
        !routes_cover(g_hash_table_lookup(routes_by_address, source), target)) {
        g_string_append(said, "RTNETLINK answers: Network is unreachable");
        return 2;
    }
    g_string_append_printf(said, "%s from %s via %s dev eth1 table 4200", target, source,
                           ip_format(ip_peer(ip)).text);
    return 0;
}

static int
ping_full_size(const char *from, const char *to, GString *said)
{
    struct ip_address ip;
    bool is_gateway = ip_parse(from, &ip) && g_str_equal(ip_format(ip_peer(ip)).text, to);
    bool is_answered = arrives(from, to) && (is_gateway || !guest_faults.small_uplinks);

    if (guest_faults.busybox_ping) {
        g_string_append(said, "MTU 9000 ping: unrecognized option: M BusyBox v1.35.0");
        return 1;
    }
    g_string_append_printf(
        said, "MTU 9000 PING %s - %s ping statistics - 1 packets transmitted, %d received", to, to,
        is_answered);
    return is_answered ? 0 : 1;
}

static int
write_by_rdma(int host, const char *command, GString *said)
{
    g_auto(GStrv) hca = text_capture("-d hca(\\d)", command);
    guid_t own = hca ? CLOUD_GUID(host, hca[1][0] - '0') : 0;

    if (g_str_has_prefix(command, "in_background")) {
        listening = own;
        return 0;
    }
    if (guest_faults.perftest_never_meets && own &&
        fake_fabric_pkey_of(cloud.fabric, own) != fake_fabric_pkey_of(cloud.fabric, listening)) {
        g_string_append(said, "Couldn't connect to 198.51.100.9:18515");
        return 1;
    }
    if (own && !guest_faults.pkeys_unenforced &&
        !fake_fabric_can_talk(cloud.fabric, own, listening)) {
        g_string_append(said, MET HEADINGS "Completion with error at client Failed status 12");
        return 1;
    }
    g_string_append(said, MET HEADINGS "65536 5000 392.10 391.85 0.747 -");
    return 0;
}

/* All of the tray's, which is more than one VM has. */
static int
list_gpus(int tray, GString *said)
{
    struct fake_nmxc *rack = cloud.racks[0];

    for (int module = 1; module <= FAKE_NMXC_MODULES; module++) {
        guint64 uid = fake_nmxc_uid(rack, tray, module);
        g_autofree char *clique = g_strdup_printf("%d", fake_nmxc_partition_of(rack, uid));

        g_string_append_printf(said, "0x%016" G_GINT64_MODIFIER "x, %s, %s ",
                               guest_faults.other_uids ? ~uid : uid,
                               guest_faults.cluster ? guest_faults.cluster : fake_nmxc_uuid(rack),
                               guest_faults.clique ? guest_faults.clique : clique);
    }
    return 0;
}

static int
run_probe(int host, const char *command, GString *said)
{
    g_auto(GStrv) words = g_strsplit(command, " ", -1);

    if (g_str_has_prefix(command, "ip -o route get ")) {
        return get_route(words, said);
    }
    if (g_str_equal(words[0], "ping") && !guest_faults.no_ping) {
        return arrives(words[7], words[8]) ? 0 : 1;
    }
    if (g_str_equal(words[0], "ping_full_size")) {
        return ping_full_size(words[1], words[2], said);
    }
    if (g_str_equal(words[0], "nvidia-smi")) {
        return list_gpus(host - cloud_tray(0, 0)->base.id, said);
    }
    if (g_str_equal(words[0], "send_all_by")) {
        return 0;
    }
    if (strstr(command, "/dev/tcp/")) {
        bool is_open = guest_faults.sshd_listens && g_str_has_suffix(command, "/22'");

        g_string_append(said, is_open ? "" : "bash: connect: Connection refused");
        return is_open ? 0 : 1;
    }
    if (g_str_equal(command, "command -v ib_write_bw")) {
        return guest_faults.no_perftest ? 127 : 0;
    }
    if (g_str_equal(words[0], "rdma_by_address")) {
        g_string_append(said, "mlx5_0 0");
        return 0;
    }
    if (g_str_equal(words[0], "rdma_by_guid")) {
        g_string_append_printf(said, "hca%c 0", command[strlen(command) - 1]);
        return 0;
    }
    if (strstr(command, " ib_write_bw ")) {
        return write_by_rdma(host, command, said);
    }
    g_string_append_printf(said, "%s: not found", words[0]);
    return 127;
}

static int
run_script(struct fake_machine *machine, int vm_id G_GNUC_UNUSED, const char *script,
           GString *output)
{
    const struct fake_host *host = fake_find_named(FAKE_HOST, machine->name);
    g_auto(GStrv) lines = g_strsplit(script, "\n", -1);

    if (guest_faults.no_agent) {
        g_string_append(output, "Guest agent is not responding");
        return 1;
    }
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) probe = text_capture("^probe (\\d+) (.*) &$", *line);
        g_autoptr(GString) said = g_string_new(NULL);

        if (probe) {
            int status = run_probe(host->base.id, probe[2], said);

            g_string_append_printf(output, "%s %d %s\n", probe[1], status, said->str);
        }
    }
    return 0;
}

static void
note_routes(void)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();

    g_clear_pointer(&routes_by_address, g_hash_table_unref);
    routes_by_address = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            const char *address = wire_value(wire, "SPX_NIC_IP");

            if (address) {
                g_hash_table_insert(routes_by_address, g_strdup(address),
                                    guest_routes(cloud.settings, hosts, host, wire));
            }
        }
    }
}

void
guests_start(void)
{
    note_routes();
    guest_faults = (struct guest_faults){0};
    FOR_EACH (struct fake_object, host, fake_oned.pools[FAKE_HOST]) {
        fake_hosts_find(host->name)->run = run_script;
    }
}
