#include "fake/hosts/actions.h"

#include "fake/hosts/cleaning.h"
#include "planes/nvswitch/audit.h"
#include "planes/nvswitch/gpumap.h"
#include "shim/host.h"
#include "util/each.h"

#define COMMAND_NOT_FOUND 127
#define LINKS 18

static json_t *
renew(struct fake_machine *host G_GNUC_UNUSED, json_t *arguments G_GNUC_UNUSED,
      GError **error G_GNUC_UNUSED)
{
    return json_object();
}

static json_t *
inspect(struct fake_machine *host, json_t *arguments G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    json_t *facts = facts_to_json(host->facts);
    bool has_domains = !host->facts->domains_unknown;

    if (host->cleaning) {
        struct cleaner cleaner = fake_cleaner(host);
        g_autoptr(cleaning_t) cleaning = cleaner_list(&cleaner);

        json_object_set_new(facts, "cleaning", cleaning_to_json(cleaning));
    }
    if (!has_domains) {
        json_object_set_new(facts, "domains", json_object());
    }
    if (!host->grants_damaged) {
        return facts;
    }

    g_autoptr(facts_t) lost = facts_new();

    FOR_EACH (struct domain, domain, host->facts->domains) {
        FOR_EACH_VALUE (pci_address_t, address, domain->devices) {
            if (has_domains && domain->vm_id >= 0 && !pci_set_has(host->gpus, *address)) {
                facts_set_grant(lost, *address, domain->vm_id, 0, "");
            }
        }
    }
    json_object_set_new(facts, "grants", facts_grants_to_json(lost));
    json_object_set_new(facts, "grants_problem",
                        json_string(HOST_STATE_DIR "/grants.json on the host is damaged"));
    return facts;
}

static json_t *
set_grants(struct fake_machine *host, json_t *arguments, GError **error)
{
    g_autoptr(facts_t) given = facts_new();
    GPtrArray *former = host->facts->grants;

    if (!facts_read_grants(given, arguments, error)) {
        return NULL;
    }
    host->facts->grants = given->grants;
    given->grants = former;
    host->grants_damaged = false;
    host->writes++;
    return json_object();
}

static json_t *
set_maintenance(struct fake_machine *host, json_t *arguments, GError **error G_GNUC_UNUSED)
{
    host->in_maintenance = json_is_true(json_at(arguments, "on"));
    host->writes++;
    return json_object();
}

static json_t *
set_refusal(struct fake_machine *host, json_t *arguments, GError **error G_GNUC_UNUSED)
{
    g_autofree char *key = g_strdup_printf("%d", json_int_at(arguments, "vm", -1));

    json_object_del(host->facts->refusals, key);
    json_object_set_new(host->facts->refusals, key, json_deep_copy(json_at(arguments, "note")));
    return json_object();
}

static json_t *
note_use(struct fake_machine *host, json_t *arguments, GError **error)
{
    struct cleaner cleaner = fake_cleaner(host);

    return cleaner_note_use(&cleaner, arguments, error);
}

static json_t *
start_cleaning(struct fake_machine *host, json_t *arguments, GError **error)
{
    struct cleaner cleaner = fake_cleaner(host);

    return cleaner_start(&cleaner, arguments, error);
}

static json_t *
release_uncleaned(struct fake_machine *host, json_t *arguments, GError **error)
{
    struct cleaner cleaner = fake_cleaner(host);

    return cleaner_release(&cleaner, arguments, error);
}

/* It knows the bounds of time and the members that must be equal. */
static bool
record_matches(const json_t *record, json_t *filter)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (filter, key, value) {
        int order = g_strcmp0(json_text_at(record, "time"), json_string_value(value));
        bool matches = json_equal(json_at(record, key), value);

        if (g_str_equal(key, "since")) {
            matches = order >= 0;
        } else if (g_str_equal(key, "until")) {
            matches = order <= 0;
        } else if (g_str_equal(key, "latest")) {
            matches = true;
        }
        if (!matches) {
            return false;
        }
    }
    return true;
}

static json_t *
audit_log(struct fake_machine *host, json_t *arguments, GError **error G_GNUC_UNUSED)
{
    json_t *records = json_array();
    size_t index = 0;
    json_t *record = NULL;

    json_array_foreach (host->audit_log, index, record) {
        if (record_matches(record, arguments)) {
            json_array_append_new(records, json_deep_copy(record));
        }
    }
    return json_pack("{s:o, s:i}", "records", records, "damaged", 0);
}

static json_t *
partitions(struct fake_machine *host, json_t *arguments G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return board_to_json(host->board);
}

static json_t *
print_partitions(struct fake_machine *host, json_t *arguments, GError **error G_GNUC_UNUSED)
{
    bool csv = json_is_true(json_at(arguments, "csv"));
    g_autoptr(GString) text = g_string_new(
        csv ? "Partition_ID,Num_GPUs,GPU_Module_IDs,Max_NVLinks_per_GPU,Status\n"
            : "Partition ID  Number of GPUs  GPU Module ID  Max NVLinks/GPU  STATUS\n");

    FOR_EACH_VALUE (struct partition, partition, host->board->partitions) {
        g_autofree char *modules = modules_text(partition->modules);

        g_string_append_printf(text, csv ? "%d,%d,\"%s\",%d,%s\n" : "%-13d %-15d %-14s %-16d %s\n",
                               partition->id, modules_count(partition->modules), modules,
                               partition->links, partition->active ? "ACTIVE" : "INACTIVE");
    }
    return json_pack("{s:s}", "output", text->str);
}

static const struct partition *
find_overlap(const struct fake_machine *host, const struct partition *partition, bool or_by_hand)
{
    FOR_EACH_VALUE (struct partition, other, host->board->partitions) {
        if (other != partition && other->modules & partition->modules &&
            (other->active || (or_by_hand && other->by_hand))) {
            return other;
        }
    }
    return NULL;
}

/* Fabric Manager activates no partition that overlaps an active one. */
static bool
change_partition(struct fake_machine *host, int id, bool active, GError **error)
{
    struct partition *partition = board_partition(host->board, id);

    if (partition && partition->active == active) {
        return true;
    }
    if (!partition || id == host->stuck_partition ||
        (active && find_overlap(host, partition, false))) {
        return fail(error, ERROR_FAILED, "partition %d did not become %s: Fabric Manager refused",
                    id, active ? "active" : "inactive");
    }
    partition->active = active;
    if (active) {
        partition->forced_off = false;
    }
    host->writes++;
    return true;
}

static json_t *
set_partition(struct fake_machine *host, json_t *arguments, GError **error)
{
    if (!change_partition(host, json_int_at(arguments, "id", -1),
                          json_is_true(json_at(arguments, "active")), error)) {
        return NULL;
    }
    return json_object();
}

static bool
check_by_hand(struct fake_machine *host, struct partition *partition, bool force, GError **error)
{
    const struct partition *other = find_overlap(host, partition, true);

    if (host->facts->domains_unknown) {
        return fail(error, ERROR_UNKNOWN, "%s", host->facts->domains_unknown);
    }
    if (!partition->active && other) {
        return fail(error, ERROR_FAILED,
                    "partition %d shares GPUs with partition %d; deactivate that first",
                    partition->id, other->id);
    }
    FOR_EACH (struct domain, domain, host->facts->domains) {
        modules_t modules = gpu_map_modules(&host->board->map, domain->devices);

        if (!(modules & partition->modules)) {
            continue;
        }
        if (!partition->active && modules != partition->modules) {
            return fail(error, ERROR_FAILED,
                        "partition %d does not match the GPUs of %s; power that off first",
                        partition->id, domain->name);
        }
        if (partition->active && !force) {
            return fail(error, ERROR_FAILED,
                        "partition %d is used by %s; power that off first, or add --force",
                        partition->id, domain->name);
        }
        partition->forced_off = partition->active;
    }
    return true;
}

static json_t *
set_by_hand(struct fake_machine *host, json_t *arguments, GError **error)
{
    int id = json_int_at(arguments, "id", -1);
    bool active = json_is_true(json_at(arguments, "active"));
    struct partition *partition = board_partition(host->board, id);

    if (!partition) {
        error_set(error, ERROR_FAILED, "there is no partition %d; see 'onefabric list'", id);
        return NULL;
    }

    bool changes = partition->active != active;

    if (changes &&
        (!check_by_hand(host, partition, json_is_true(json_at(arguments, "force")), error) ||
         !change_partition(host, id, active, error))) {
        return NULL;
    }
    partition->by_hand = active;
    return json_pack("{s:b, s:s?, s:o}", "changed", changes, "output", changes ? "" : NULL, "gpus",
                     gpu_map_to_json(&host->board->map, partition->modules));
}

int
fake_machine_links(const struct fake_machine *host, modules_t a, modules_t b)
{
    modules_t pair = a | b;

    if (pair & host->lost_routes) {
        return 0;
    }
    if ((pair & host->stray_routes) == pair) {
        return LINKS;
    }
    FOR_EACH_VALUE (struct partition, partition, host->board->partitions) {
        if (partition->active && (partition->modules & pair) == pair) {
            return partition->links;
        }
    }
    return 0;
}

static json_t *
audit(struct fake_machine *host, json_t *arguments G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new("GPU Reachability Matrix\nGPU Physical Id");

    for (int to = 1; to <= 8; to++) {
        g_string_append_printf(text, " %2d", to);
    }
    for (int from = 1; from <= 8; from++) {
        g_string_append_printf(text, "\n%15d", from);
        for (int to = 1; to <= 8; to++) {
            if (from == to) {
                g_string_append(text, "  X");
            } else {
                g_string_append_printf(text, " %2d",
                                       fake_machine_links(host, MODULE_BIT(from), MODULE_BIT(to)));
            }
        }
    }
    g_string_append_c(text, '\n');

    bool has_matrix = !host->has_bridge && !host->prints_no_matrix;

    return audit_to_json(host->board, has_matrix ? text->str : "", host->has_bridge);
}

static bool
check_board(const struct fake_machine *host, GError **error)
{
    if (!host->board) {
        return fail(error, ERROR_NOT_FOUND, "this host has no NVSwitch");
    }
    return true;
}

static json_t *
run_in_vm(struct fake_machine *host, json_t *arguments, GError **error)
{
    const char *command = json_text_at(arguments, "command");
    int vm_id = json_int_at(arguments, "vm", -1);
    g_autoptr(GString) output = g_string_new(NULL);
    int status = COMMAND_NOT_FOUND;

    if (!command || json_int_at(arguments, "seconds", 0) < 1) {
        error_set(error, ERROR_USAGE, "give a command of at most 64 KiB");
        return NULL;
    }
    if (vm_id >= 0 && !facts_vm_runs(host->facts, vm_id)) {
        error_set(error, ERROR_FAILED, "VM %d does not run on this host", vm_id);
        return NULL;
    }
    if (vm_id < 0 && !check_board(host, error)) {
        return NULL;
    }
    if (host->run) {
        status = host->run(host, vm_id, command, output);
    }
    return json_pack("{s:o, s:s, s:i, s:b, s:b}", "output", json_text(output->str), "error_output",
                     "", "status", status, "cut", false, "timed_out", false);
}

static json_t *
gpu_map(struct fake_machine *host, json_t *arguments G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    const struct board *board = host->board;

    return json_pack("{s:s, s:o, s:o, s:n}", "source", "SMBIOS", "gpus",
                     gpu_map_to_json(&board->map, board->map.mapped), "problem",
                     json_text(board->map_problem), "note");
}

static json_t *
set_gpu_map(struct fake_machine *host, json_t *arguments, GError **error)
{
    struct board *board = host->board;
    const char *text = json_text_at(arguments, "text");
    struct gpu_map map = {0};

    if (!gpu_map_from_text(&map, text ? text : "", error) ||
        !gpu_map_check(&map, map.mapped | board_modules(board), host->gpus, error)) {
        g_prefix_error(error, "that map is not of this host: ");
        return NULL;
    }

    bool must_be_idle = !gpu_map_equal(&map, &board->map) && !board->map_problem &&
                        !json_is_true(json_at(arguments, "force"));

    FOR_EACH_VALUE (pci_address_t, address, host->gpus) {
        const struct domain *domain = facts_domain_with(host->facts, *address);

        if (domain && must_be_idle) {
            error_set(error, ERROR_FAILED, "%s runs with GPUs; power it off first, or add --force",
                      domain->name);
            return NULL;
        }
    }
    board->map = map;
    g_clear_pointer(&board->map_problem, g_free);
    host->writes++;
    return gpu_map(host, NULL, error);
}

static json_t *
report_devices(struct fake_machine *host, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    if (!host->monitor) {
        error_set(error, ERROR_FAILED, "OpenNebula's monitor agent does not run on it");
        return NULL;
    }
    host->monitor(host);
    return json_object();
}

enum {
    NEEDS_LOCK = 1 << 0,
    NEEDS_BOARD = 1 << 1,
    NEEDS_FABRIC_MANAGER = 1 << 2,
};

static const struct fake_machine_action {
    const char *name;
    json_t *(*run)(struct fake_machine *, json_t *arguments, GError **);
    int needs;
} actions[] = {
    {"renew", renew, NEEDS_LOCK},
    {"inspect", inspect, 0},
    {"set-grants", set_grants, NEEDS_LOCK},
    {"set-maintenance", set_maintenance, 0},
    {"set-refusal", set_refusal, NEEDS_LOCK},
    {"note-use", note_use, NEEDS_LOCK},
    {"start-cleaning", start_cleaning, NEEDS_LOCK},
    {"release-uncleaned", release_uncleaned, NEEDS_LOCK},
    {"audit-log", audit_log, 0},
    {"report-devices", report_devices, 0},
    {"partitions", partitions, NEEDS_BOARD | NEEDS_FABRIC_MANAGER},
    {"print-partitions", print_partitions, NEEDS_BOARD | NEEDS_FABRIC_MANAGER},
    {"set-partition", set_partition, NEEDS_LOCK | NEEDS_BOARD | NEEDS_FABRIC_MANAGER},
    {"set-by-hand", set_by_hand, NEEDS_LOCK | NEEDS_BOARD | NEEDS_FABRIC_MANAGER},
    {"audit", audit, NEEDS_BOARD | NEEDS_FABRIC_MANAGER},
    {"exec", run_in_vm, 0},
    {"run", run_in_vm, 0},
    {"gpu-map", gpu_map, NEEDS_BOARD},
    {"set-gpu-map", set_gpu_map, NEEDS_LOCK | NEEDS_BOARD},
};

static bool
check_needs(const struct fake_machine *host, bool has_lock, int needs, GError **error)
{
    if (needs & NEEDS_LOCK && !has_lock) {
        return fail(error, ERROR_USAGE, "this action needs the host's lock");
    }
    if (needs & NEEDS_BOARD && !check_board(host, error)) {
        return false;
    }
    if (needs & NEEDS_FABRIC_MANAGER && host->fabric_manager_down) {
        return fail(error, ERROR_FAILED, "%s", host->fabric_manager_down);
    }
    return true;
}

json_t *
fake_machine_act(struct fake_machine *host, bool has_lock, const char *action, json_t *arguments,
                 GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        if (!g_str_equal(actions[i].name, action)) {
            continue;
        }
        if (!check_needs(host, has_lock, actions[i].needs, error)) {
            return NULL;
        }
        return actions[i].run(host, arguments, error);
    }
    error_set(error, ERROR_UNKNOWN,
              "the host does not know this action; run 'onehost sync --force'");
    return NULL;
}
