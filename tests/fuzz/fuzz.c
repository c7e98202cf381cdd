/* libFuzzer's entry.  FUZZ_TARGET names the parsers to feed; without it, the names are listed. */
#include <stdio.h>

#include "cabling/dot.h"
#include "cabling/lift.h"
#include "cabling/sheet.h"
#include "doctor/evidence.h"
#include "doctor/findings.h"
#include "model/link_judge.h"
#include "model/report.h"
#include "one/client.h"
#include "one/parse.h"
#include "one/scheduling.h"
#include "placement/capacity.h"
#include "planes/ethernet/forwarding.h"
#include "planes/ethernet/kernel_routes.h"
#include "planes/ethernet/kernel_rules.h"
#include "planes/ethernet/link_changes.h"
#include "planes/ethernet/link_ports.h"
#include "planes/ethernet/nvue_http.h"
#include "planes/ethernet/revision.h"
#include "planes/ethernet/roles.h"
#include "planes/ethernet/route_table.h"
#include "planes/ethernet/tree.h"
#include "planes/infiniband/link_cables.h"
#include "planes/infiniband/networks.h"
#include "planes/infiniband/partitions_file.h"
#include "planes/infiniband/roles.h"
#include "planes/infiniband/tools.h"
#include "planes/infiniband/ufm.h"
#include "planes/nvl72/grpc_http.h"
#include "planes/nvl72/nmxc.h"
#include "planes/nvswitch/agent.h"
#include "planes/nvswitch/gpumap.h"
#include "planes/nvswitch/hypervisor.h"
#include "planes/nvswitch/matrix.h"
#include "pod/build.h"
#include "proof/leaks.h"
#include "remote/protocol.h"
#include "setup/lines.h"
#include "shim/monitor.h"
#include "shim/outline.h"
#include "tenant/numbers.h"
#include "util/program.h"
#include "util/settings.h"
#include "util/text.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* These come from files that are checked to be UTF-8. */
static void
feed_sheets(char *text)
{
    if (g_utf8_validate(text, -1, NULL)) {
        G_GNUC_UNUSED g_autoptr(GPtrArray) rows =
            sheet_read(text, &(struct sheet_options){.default_host = "gpu01"}, NULL);
        G_GNUC_UNUSED g_autoptr(GPtrArray) links =
            dot_recognises(text) ? dot_read(text, NULL) : NULL;
        G_GNUC_UNUSED g_autoptr(GPtrArray) lifted =
            lift_recognises(text) ? lift_from_text(text, "gpu01", NULL) : NULL;
    }
}

static void
feed_settings(char *text)
{
    if (g_utf8_validate(text, -1, NULL)) {
        G_GNUC_UNUSED g_autoptr(settings_t) settings = settings_parse(text, NULL);
        G_GNUC_UNUSED g_autoptr(GArray) job = capacity_parse_job(text, NULL);
        g_autofree char *marked = lines_set(text, "ours\n");
        g_autofree char *ours = lines_ours(marked);

        numbers_parse_planes(text, &(unsigned){0}, NULL);
        wire_free(wire_new(0, text, text, text));
        wire_free(wire_new_infiniband(0, text, text));
        g_assert_cmpstr(g_strchomp(ours), ==, "ours");
    }
}

static void
feed_pod(char *text)
{
    pod_free(pod_from_text(text, NULL));
}

static void
feed_board(char *text)
{
    if (g_utf8_validate(text, -1, NULL)) {
        g_autoptr(board_t) board = board_from_csv(text, NULL);
        g_autoptr(board_t) empty = board_new();

        g_free(matrix_judge(text, board ? board : empty).detail);
        gpu_map_from_any(&empty->map, text, NULL);
    }
}

static void
feed_infiniband(char *text)
{
    g_autoptr(ib_state_t) state = ib_state_new();
    g_autoptr(GPtrArray) tenants = g_ptr_array_new();
    G_GNUC_UNUSED g_autoptr(GHashTable) ports = tools_parse_discovery(text);
    g_autoptr(GHashTable) tables = guid_table_new(g_free);
    g_autoptr(GHashTable) unlisted = guid_table_new(NULL);

    tools_parse_tables(text, tables, unlisted);

    struct tenant alice = {.name = "alice"};

    tenant_set_pkey(&alice, 1);
    g_ptr_array_add(tenants, &alice);
    if (partitions_file_read(text, state, NULL)) {
        g_free(partitions_file_write(text, state, tenants, NULL));
    }
}

static void
feed_evidence(char *text)
{
    g_autoptr(diagnosis_t) diagnosis = diagnosis_new("", 0);
    g_autoptr(scanner_t) scanner = scanner_new(diagnosis);

    scanner_read_text(scanner, text);
    diagnosis_conclude(diagnosis);
    json_decref(diagnosis_to_json(diagnosis, "file", NULL));
}

static void
feed_oned(char *text)
{
    g_autoptr(xmlDoc) host_doc = xml_parse(text, "HOST", NULL);
    g_autoptr(xmlDoc) vm_doc = xml_parse(text, "VM", NULL);
    g_autoptr(xmlDoc) vnet_doc = xml_parse(text, "VNET", NULL);
    G_GNUC_UNUSED g_autoptr(host_t) host =
        host_doc ? one_parse_host(xmlDocGetRootElement(host_doc), NULL) : NULL;
    G_GNUC_UNUSED g_autoptr(vm_t) vm =
        vm_doc ? one_parse_vm(xmlDocGetRootElement(vm_doc), NULL) : NULL;
    G_GNUC_UNUSED g_autoptr(vnet_t) vnet =
        vnet_doc ? one_parse_vnet(xmlDocGetRootElement(vnet_doc), NULL) : NULL;
    G_GNUC_UNUSED g_autoptr(GArray) devices = hypervisor_parse_devices(text, &(int){0}, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    G_GNUC_UNUSED g_autoptr(scheduling_t) scheduling = scheduling_decode(encoded, NULL);
}

static void
feed_shim(char *text)
{
    struct outline outline;

    monitor_text_is_valid(text);
    outline_from_xml(text, &outline);
    outline_from_base64(text, &outline);
}

/* The one text stands for each of a leaf's and a fabric's replies, and for what was stored. */
static void
feed_links(char *text)
{
    G_GNUC_UNUSED g_autoptr(GArray) discovered = ib_cables_from_discovery(text);
    g_autoptr(json_t) changes = link_changes_parse(text);
    g_autoptr(json_t) table = json_object();
    g_autoptr(json_t) json = json_from_text(text, NULL);
    g_autoptr(json_t) applied = json_object();
    g_autoptr(tree_t) tree = tree_new_of_release(applied, "5.16.0", NULL);
    const char *time = NULL;

    link_changes_count(changes, "swp1s0");
    ib_counters_add_perfquery(table, text);
    if (!json || !tree) {
        return;
    }

    G_GNUC_UNUSED g_autoptr(GArray) listed = ib_cables_from_ufm(json);
    G_GNUC_UNUSED g_autoptr(json_t) counters = ib_counters_from_ufm(json, &time);
    G_GNUC_UNUSED g_autoptr(link_health_t) stored = link_health_from_json(json);
    g_autoptr(link_health_t) link = link_health_new("", "", "");
    g_autoptr(json_t) details = leaf_links_details(json);
    g_autoptr(json_t) history = json_is_object(json) ? json_deep_copy(json) : json_object();
    struct leaf_links links = {.tree = tree, .interfaces = json, .modules = json};

    leaf_links_add_kernel(&links, text, NULL);

    struct link_sample *sample = leaf_links_sample(&links, "", "swp1", true, details);

    link_judge(link, sample, history, 1, &(struct link_limits){3600, {5, 10, 100}});
    json_decref(link_health_to_json(link));
    json_decref(links.totals);
    link_sample_free(sample);
}

static void
feed_replies(char *text)
{
    g_autoptr(json_t) json = json_from_text(text, NULL);

    if (json) {
        G_GNUC_UNUSED g_autoptr(tree_t) tree = tree_new(json, NULL);
        G_GNUC_UNUSED g_autoptr(board_t) board = board_from_json(json, NULL);
        G_GNUC_UNUSED g_autoptr(facts_t) facts = facts_from_json(json, NULL);
        G_GNUC_UNUSED g_autoptr(GHashTable) ports = ufm_parse_ports(json);
        g_autoptr(ib_state_t) state = ufm_parse_pkeys(json, NULL);
        g_autoptr(GPtrArray) report = report_new();

        report_add_from_json(report, json);
        json_decref(remote_decode_request(text, NULL));
        json_decref(remote_decode_reply(text, NULL));
        if (state) {
            ufm_parse_qos(json, state);
        }
        agent_result_free(agent_parse_status(json));
        g_free(revision_complaint(json));
    }
}

static void
feed_http(char *text)
{
    g_autoptr(GString) out = g_string_new(text);
    g_autoptr(GString) err = g_string_new(NULL);

    json_decref(nvue_read_reply(&(struct stream){.out = out, .err = err, .ended = true}, NULL));
}

/* The outputs of iproute2's commands, with an @ between them. */
static void
feed_kernel(char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "@", -1);
    g_autoptr(kernel_t) kernel = kernel_new();
    g_autoptr(json_t) applied = json_pack("{s:{s:s}}", "header", "version", "5.16.0");
    g_autoptr(tree_t) tree = tree_new(applied, NULL);
    g_autoptr(observation_t) observation = observation_new(NULL, g_ptr_array_new(), NULL);

    if (g_strv_length(parts) < 9 || !kernel_add_links(kernel, parts[0], parts[1], parts[2], NULL) ||
        !kernel_add_routes(kernel, parts + 3, parts[5], NULL)) {
        return;
    }

    g_auto(GStrv) again = g_strsplit(text, "@", -1);

    route_table_free(route_table_new(kernel, again + 3, again[5], NULL));
    kernel_add_rules(kernel, parts + 6);
    kernel_add_listeners(kernel, parts[8]);
    observation_endpoint(observation, "leaf swp1", "port", HOLDER_TENANT)->holder.tenant = "alice";
    forwarding_add(observation, "leaf", kernel, tree, (char *[]){NULL});
    g_ptr_array_unref(leaks_find(observation));
}

/* All of the input, which as a text ends at its first NUL. */
static GBytes *input;

static void *
open_nothing(const struct nvl_domain *domain, const char *endpoint G_GNUC_UNUSED)
{
    return g_strdup(domain->name);
}

static bool
answer_with_input(void *connection G_GNUC_UNUSED, const char *path G_GNUC_UNUSED,
                  GBytes *body G_GNUC_UNUSED, deadline_t deadline G_GNUC_UNUSED,
                  struct grpc_http_reply *reply, GError **error G_GNUC_UNUSED)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(input, &size);

    reply->status = 200;
    g_string_append_len(reply->fields, data, (gssize)size);
    g_string_append(reply->fields, "\ngrpc-status: 0\r\n");
    g_string_append_len(reply->body, data, (gssize)size);
    return true;
}

/* The input is each reply to a greeting; and its halves are the two lists. */
static void
feed_nmxc(char *text G_GNUC_UNUSED)
{
    static const struct grpc_http_class class = {open_nothing, g_free, answer_with_input};
    const struct nvl_domain domain = {.name = "fuzz",
                                      .path = "",
                                      .endpoints = (char *[]){"sw1:1", NULL},
                                      .domain_uuid = "",
                                      .security = NVL_PLAIN,
                                      .timeout = 1};
    gsize size = g_bytes_get_size(input);
    g_autoptr(GBytes) gpus = g_bytes_new_from_bytes(input, 0, size / 2);
    g_autoptr(GBytes) partitions = g_bytes_new_from_bytes(input, size / 2, size - size / 2);

    grpc_http_use(&class);
    nmxc_close(nmxc_open(&domain, deadline_in(5), NULL));
    nmxc_state_free(nmxc_state_parse(gpus, partitions, NULL));
}

static const struct {
    const char *name;
    const char *samples; /* Where its seeds are. */
    void (*feed)(char *text);
} targets[] = {
    {"sheets", "opennebula/objects", feed_sheets},
    {"settings", "nvue", feed_settings},
    {"pod", "", feed_pod},
    {"board", "nvswitch", feed_board},
    {"infiniband", "infiniband", feed_infiniband},
    {"evidence", "health", feed_evidence},
    {"oned", "opennebula", feed_oned},
    {"shim", "opennebula/vnm", feed_shim},
    {"replies", "nvue infiniband", feed_replies},
    {"links", "nvue infiniband", feed_links},
    {"http", "nvue", feed_http},
    {"kernel", "nvue", feed_kernel},
    {"nmxc", "", feed_nmxc},
};

static void (*feed)(char *text);

int
LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    const char *name = g_getenv("FUZZ_TARGET");

    program_start();
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        if (g_strcmp0(name, targets[i].name) == 0) {
            feed = targets[i].feed;
        }
        if (!name) {
            printf("%s %s\n", targets[i].name, targets[i].samples);
        }
    }
    if (!feed) {
        exit(name ? STATUS_USAGE : STATUS_OK);
    }
    return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);

    input = g_bytes_new(data, size);
    feed(text);
    g_bytes_unref(input);
    return 0;
}
