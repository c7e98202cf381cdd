#include "selftest/guest.h"

#include "doctor/node.h"
#include "util/each.h"
#include "util/text.h"

#define PROBE_SECONDS 60

static const char functions[] =
    "PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n"
    "probe() {\n"
    "    number=$1; shift\n"
    "    said=$(\"$@\" 2>&1 </dev/null); status=$?\n"
    "    printf '%s %s %s\\n' $number $status \"$(printf %s \"$said\" | tr -s ' \\t\\n-' '   -' | tail -c 3000)\"\n"
    "}\n"
    /* ADDRESS GATEWAY TABLE */
    "send_all_by() {\n"
    "    case $1 in *:*) family=-6 ;; *) family=-4 ;; esac\n"
    "    ip $family route replace default via \"$2\" table \"$3\" && ip $family rule add from \"$1\" table \"$3\" priority \"$3\"\n"
    "}\n"
    /* ADDRESS TARGET.  It prints the NIC's MTU first. */
    "ping_full_size() {\n"
    "    set -- \"$1\" \"$2\" $(ip -o address show to \"$1\")\n"
    "    mtu=$(ip -o link show dev \"$4\" | sed 's/.* mtu \\([0-9]*\\) .*/\\1/')\n"
    "    case $1 in *:*) headers=48 ;; *) headers=28 ;; esac\n"
    "    echo \"MTU $mtu\"\n"
    "    ping -n -q -c 1 -w 3 -M do -s $((mtu - headers)) -I \"$1\" \"$2\"\n"
    "}\n"
    "in_background() {\n"
    "    setsid \"$@\" >/dev/null 2>&1 &\n"
    "    sleep 1\n"
    "}\n"
    /* These two print an RDMA device, and the index of the tenant's PKey there. */
    "rdma_by_address() {\n"
    "    set -- $(ip -o address show to \"$1\")\n"
    "    name=$(ls \"/sys/class/net/$2/device/infiniband\") && echo \"$name 0\"\n"
    "}\n"
    "rdma_by_guid() {\n"
    "    gid=$(grep -l \"$1\\$\" /sys/class/infiniband/*/ports/1/gids/0) || return\n"
    "    device=${gid%/ports/*}\n"
    "    key=$(grep -LE '^0x(0000|8000|7fff|ffff)$' \"$device\"/ports/1/pkeys/* | head -n 1)\n"
    "    key=${key##*/}\n"
    "    echo \"${device##*/} ${key:-0}\"\n"
    "}\n";

static void
probe_free(void *pointer)
{
    struct guest_probe *probe = pointer;

    g_free(probe->command);
    g_free(probe->target);
    g_free(probe->output);
    g_free(probe);
}

GPtrArray *
probes_new(void)
{
    return g_ptr_array_new_with_free_func(probe_free);
}

struct guest_probe *
probes_add(GPtrArray *probes, const struct seat_port *port, const char *target, const char *format,
           ...)
{
    struct guest_probe *probe = g_new0(struct guest_probe, 1);
    va_list arguments;

    va_start(arguments, format);
    probe->command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    probe->port = port;
    probe->target = g_strdup(target);
    probe->status = -1;
    g_ptr_array_add(probes, probe);
    return probe;
}

static char *
run_in(const struct selftest *test, const struct seat *seat, const char *script, int seconds,
       GError **error)
{
    const struct node node = {test->settings, seat->host->name, false};

    return node_run(&node, PLACE_GUEST, seat->vm_id, script, seconds, error);
}

bool
guest_answers(const struct selftest *test, const struct seat *seat, GError **error)
{
    g_autofree char *answer = run_in(test, seat, "true", 10, error);

    return answer != NULL;
}

/* A later try takes the place of an earlier one. */
static void
record(struct selftest *test, const struct guest_probe *probe)
{
    int vm_id = probe->port->seat->vm_id;

    for (size_t i = 0; i < json_array_size(test->probes); i++) {
        const json_t *former = json_array_get(test->probes, i);

        if (json_int_at(former, "vm", -1) == vm_id &&
            g_str_equal(json_text_at(former, "command"), probe->command)) {
            json_array_remove(test->probes, i);
            break;
        }
    }
    json_array_append_new(test->probes,
                          json_pack("{s:i, s:o, s:i, s:o}", "vm", vm_id, "command",
                                    json_text(probe->command), "status", probe->status, "output",
                                    json_text(probe->output)));
}

static void
read_answers(struct selftest *test, const GPtrArray *own, const char *output)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = text_capture("^(\\d+) (\\d+) ?(.*)$", *line);
        int number = 0;

        if (parts && text_to_int(parts[1], 0, (int)own->len - 1, &number)) {
            struct guest_probe *probe = own->pdata[number];

            text_to_int(parts[2], 0, 255, &probe->status);
            g_free(probe->output);
            probe->output = g_strdup(parts[3] ? g_strstrip(parts[3]) : "");
            record(test, probe);
        }
    }
}

static bool
run_in_seat(struct selftest *test, const struct seat *seat, const GPtrArray *probes, GError **error)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    g_autoptr(GString) script = g_string_new(functions);

    FOR_EACH (struct guest_probe, probe, probes) {
        if (probe->port->seat == seat) {
            g_string_append_printf(script, "probe %u %s &\n", own->len, probe->command);
            g_ptr_array_add(own, probe);
        }
    }
    if (!own->len) {
        return true;
    }
    g_string_append(script, "wait\n");

    g_autofree char *output = run_in(test, seat, script->str, PROBE_SECONDS, error);

    if (!output) {
        return false;
    }
    read_answers(test, own, output);
    FOR_EACH (struct guest_probe, probe, own) {
        if (probe->status < 0) {
            return fail(error, ERROR_UNKNOWN, "'%s' gave no answer", probe->command);
        }
    }
    return true;
}

bool
probes_send(struct selftest *test, GPtrArray *probes, struct test_step *step)
{
    FOR_EACH_SEAT (seat, test->seating) {
        g_autoptr(GError) error = NULL;

        if (!run_in_seat(test, seat, probes, &error)) {
            step_doubt(step, "VM %d on %s: %s", seat->vm_id, seat->host->name, error->message);
            return false;
        }
    }
    return true;
}
