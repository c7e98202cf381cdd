/* Actions on the GPU map. */
#include "planes/nvswitch/gpumap.h"

#include "actions.h"
#include "planes/nvswitch/partitioner.h"
#include "util/each.h"
#include "util/file.h"

/* With Fabric Manager away, a board without partitions. */
static struct board *
read_bare_board(struct session *session, GError **error)
{
    if (!session_has_nvswitch(session, error)) {
        return NULL;
    }

    virDomain *domain = session_service_vm(session, NULL);
    struct board *board = NULL;

    if (domain) {
        board = partitioner_list(domain, false, deadline_within(session->deadline, 10), NULL);
    }
    if (!board) {
        board = board_new();
    }
    gpu_map_load(board, session->settings->gpu_map, session->inventory->gpus, session->deadline);
    return board;
}

static bool
smbios_disagrees(const struct session *session, const struct gpu_map *map)
{
    struct gpu_map smbios = {0};

    if (!gpu_map_read_smbios(&smbios, session->deadline, NULL)) {
        return false;
    }
    return !gpu_map_equal(&smbios, map);
}

json_t *
action_gpu_map(struct session *session, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    g_autoptr(board_t) board = read_bare_board(session, error);
    const char *path = session->settings->gpu_map;
    bool from_file = g_file_test(path, G_FILE_TEST_EXISTS);
    const char *note = NULL;

    if (!board) {
        return NULL;
    }
    if (from_file && !board->map_problem && smbios_disagrees(session, &board->map)) {
        note = "SMBIOS disagrees with the map file, which counts; check it against 'nvidia-smi -q'";
    }
    return json_pack("{s:o, s:o, s:o, s:s?}", "source", json_text(from_file ? path : "SMBIOS"),
                     "gpus", gpu_map_to_json(&board->map, board->map.mapped), "problem",
                     json_text(board->map_problem), "note", note);
}

static bool
check_gpus_are_idle(struct session *session, GError **error)
{
    g_autoptr(facts_t) facts = session_domains(session, error);

    if (!facts) {
        return false;
    }
    FOR_EACH_VALUE (pci_address_t, address, session->inventory->gpus) {
        const struct domain *domain = facts_domain_with(facts, *address);

        if (domain) {
            return fail(
                error, ERROR_FAILED,
                "%s runs with GPUs, and would get another partition; power it off first, or add --force",
                domain->name);
        }
    }
    return true;
}

json_t *
action_set_gpu_map(struct session *session, json_t *arguments, GError **error)
{
    if (!session_check_lock(session, error)) {
        return NULL;
    }

    g_autoptr(board_t) board = read_bare_board(session, error);
    const char *text = json_text_at(arguments, "text");
    const char *path = session->settings->gpu_map;
    g_autoptr(GError) cause = NULL;
    struct gpu_map map = {0};

    if (!board) {
        return NULL;
    }
    if (!gpu_map_from_text(&map, text ? text : "", error) ||
        !gpu_map_check(&map, map.mapped | board_modules(board), session->inventory->gpus, error)) {
        g_prefix_error(
            error,
            "that map is not of this host (one made in a guest has the guest's addresses): ");
        return NULL;
    }
    if (!board->map_problem && !gpu_map_equal(&map, &board->map) &&
        !json_is_true(json_at(arguments, "force")) && !check_gpus_are_idle(session, error)) {
        return NULL;
    }
    if (!file_replace(path, text, &cause)) {
        error_set(error, ERROR_FAILED, "%s; give the directory of %s to oneadmin", cause->message,
                  path);
        return NULL;
    }
    session->changed = true;
    return action_gpu_map(session, NULL, error);
}
