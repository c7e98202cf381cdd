#include "unit/selftest/guests.h"

#include "fake/hosts/cloud.h"
#include "util/each.h"
#include "util/text.h"

#define MET "local address: LID 0x01 remote address: LID 0x02 - "
#define HEADINGS "#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps] "

struct guest_faults guest_faults;

/* The HCA on which the latest ib_write_bw listens. */
static guid_t listening;

/* The port of a NIC's address, or of its gateway's.  Any other is in no tenant's VRF. */
static struct fake_port
port_of(const char *address)
{
    g_auto(GStrv) parts = text_capture("^172\\.(\\d+)\\.0\\.(\\d+)$", address);

    if (!parts) {
        return (struct fake_port){.up = true};
    }

    int nic = ((int)g_ascii_strtoll(parts[1], NULL, 10) - 16) / 2;
    int host = (int)g_ascii_strtoll(parts[2], NULL, 10) / 2;

    return fake_leaf_port(cloud.leaves[nic % CLOUD_LEAVES], cloud_port_name(host, nic));
}

static bool
arrives(const char *from, const char *to)
{
    struct fake_port source = port_of(from);
    struct fake_port target = port_of(to);

    return source.up && target.up && !guest_faults.vrfs_drop &&
           (source.vni == target.vni || guest_faults.vrfs_leak);
}

static int
get_route(char **words, GString *said)
{
    const char *source = words[6];
    const char *last = strrchr(source, '.') + 1;

    if (guest_faults.no_script) {
        g_string_append(said, "RTNETLINK answers: Network is unreachable");
        return 2;
    }
    g_string_append_printf(said, "%s from %s via %.*s%d dev eth1 table 4200", words[4], source,
                           (int)(last - source), source, (int)g_ascii_strtoll(last, NULL, 10) + 1);
    return 0;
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

void
guests_start(void)
{
    guest_faults = (struct guest_faults){0};
    FOR_EACH (struct fake_object, host, fake_oned.pools[FAKE_HOST]) {
        fake_hosts_find(host->name)->run = run_script;
    }
}
