#include "jobs/pod_plan.h"

#include "jobs/pod_plan_directory.h"
#include "pod/build.h"
#include "pod/doubts.h"
#include "pod/files.h"
#include "pod/moves.h"
#include "pod/sheets.h"
#include "pod/value.h"
#include "setup/setup.h"
#include "util/each.h"
#include "util/keyfile.h"
#include "util/machine.h"
#include "util/text.h"

/* The account that setup has made here, for a plan that names none. */
static bool
add_account(const struct job_context *context, struct pod_conf *conf)
{
    const struct settings *settings = context->settings;
    const char *user = keyfile_text(settings->tables, "leaf_user");
    g_autoptr(machine_t) here = machine_here();
    g_autofree char *key = setup_public_half(here, settings->leaf_key);
    struct pod_values values = {0};

    if (!pod_is_given(conf->values.user) && !g_str_equal(user, POD_USUAL_USER)) {
        values.user = (char *)user;
    }
    if (!pod_is_given(conf->values.public_key)) {
        values.public_key = key;
    } else if (key && !g_str_has_prefix(conf->values.public_key, key)) {
        job_complain(
            context,
            "the plan's public_key is not that of %s; to take that one, give --public-key ''",
            settings->leaf_key);
    }
    return pod_conf_override(conf, &values);
}

static bool
check_mtu(const struct settings *settings, const struct pod *pod, GError **error)
{
    int guest_mtu = 0;

    if (text_to_int(keyfile_text(settings->tables, "guest_mtu"), 1, G_MAXUINT16, &guest_mtu) &&
        pod->mtu < guest_mtu + POD_VXLAN_BYTES) {
        return fail(
            error, ERROR_USAGE,
            "mtu is %d, and a guest's packets of %d bytes need %d inside VXLAN; raise mtu, to at most %d, or set guest_mtu = %d in onefabric.conf",
            pod->mtu, guest_mtu, guest_mtu + POD_VXLAN_BYTES, POD_USUAL_MTU,
            pod->mtu - POD_VXLAN_BYTES);
    }
    return true;
}

/* Sets *loss to what the last plan had and this one lacks, if anything.
 * Without a record, the files that are as pod.conf gives them are ours. */
static bool
check_moves(const struct pod_plan_request *request, struct plan_directory *directory,
            const struct pod *pod, char **loss, GError **error)
{
    bool has_record = json_object_size(directory->digests) > 0;
    g_autoptr(pod_t) before =
        directory->last_conf ? pod_from_text(directory->last_conf, NULL) : NULL;
    g_autoptr(GPtrArray) files = before && !has_record ? pod_files(before, directory->conf) : NULL;
    g_autofree char *move = before ? pod_find_move(before, pod) : NULL;

    FOR_EACH (struct pod_file, file, files) {
        plan_directory_allow(directory, file->name, file->text);
    }
    if (!before && has_record) {
        move = g_strdup("the last plan cannot be made again, so anything may move");
    }
    if (move && !request->force) {
        return fail(
            error, ERROR_FAILED,
            "nothing was written, since this moves what %s has: %s. Keep each host in its slot, with - for an empty one. If the pod is not built yet, or is to be rebuilt, give --force",
            request->out, move);
    }
    *loss = before ? pod_find_loss(before, pod) : NULL;
    if (*loss && !request->force && pod_is_cut_short(before, pod)) {
        return fail(
            error, ERROR_FAILED,
            "nothing was written, since %s would lose %s. Name all hosts, with - for an empty slot. If you mean to shrink the pod, give --force",
            request->out, *loss);
    }
    return true;
}

static void
report(const struct pod_plan_request *request, const struct pod *pod, struct job_report *result)
{
    job_report_rows(result, "switches", pod_switch_rows(pod), pod_switch_columns);
    json_object_update_new(
        result->json,
        json_pack("{s:o, s:i, s:i, s:i, s:b, s:i, s:i}", "directory", json_text(request->out),
                  "hosts", (int)pod->hosts->len, "final_hosts", pod->final_hosts, "cables",
                  (int)(pod->rails->len + pod->cables->len), "ipv6", pod->is_ipv6, "rail_prefix",
                  pod->rail_prefix, "plane_prefix", pod->plane_prefix));
    json_object_set_new(result->json, "leaf_host_ports", json_integer(pod->loads[POD_LEAF].down));
    json_object_set_new(result->json, "leaf_uplinks", json_integer(pod->loads[POD_LEAF].up));
}

static void
warn(const struct job_context *context, const struct pod_conf *conf, const struct pod *pod)
{
    g_autoptr(GPtrArray) doubts = pod_doubts(pod);

    if (!pod->public_key) {
        job_complain(
            context,
            "the scripts make no account, since %s cannot be read; give --public-key, or plan again as oneadmin after 'onefabric setup'",
            context->settings->leaf_key);
    }
    if (!pod_is_given(conf->values.pci)) {
        job_complain(
            context,
            "the NICs have the PCI addresses of a DGX H100; for another server, give --pci");
    }
    FOR_EACH (char, doubt, doubts) {
        job_complain(context, "%s", doubt);
    }
}

/* The operator's own text stays, with its comments, unless a value has changed. */
static char *
text_to_keep(struct pod_conf *conf, const struct pod *pod, const char *text, bool has_changed)
{
    g_autofree char *final_hosts = g_strdup_printf("%d", MIN(pod->final_hosts, POD_MAX_HOSTS));

    if (!has_changed) {
        return g_strdup(text);
    }
    pod_conf_override(
        conf, &(struct pod_values){.final_hosts =
                                       pod_is_given(conf->values.final_hosts) ? NULL : final_hosts,
                                   .public_key = pod->public_key});
    return pod_conf_format(conf);
}

static bool
plan(const struct job_context *context, const struct pod_plan_request *request,
     struct plan_directory *directory, const char *text, struct job_report *result, GError **error)
{
    g_autoptr(pod_conf_t) conf = pod_conf_parse(text, error);
    struct pod_values options = request->values;

    if (!conf) {
        g_prefix_error(error, "%s%s: ", request->file ? request->file : request->out,
                       request->file ? "" : "/" POD_CONF_NAME);
        return false;
    }
    options.ipv6 = request->ipv6 ? "yes" : NULL;

    bool has_changed = pod_conf_override(conf, &options);

    has_changed |= add_account(context, conf);

    g_autoptr(pod_t) pod = pod_build(conf, error);
    g_autofree char *loss = NULL;

    if (!pod || !check_mtu(context->settings, pod, error) ||
        !check_moves(request, directory, pod, &loss, error)) {
        return false;
    }

    g_autofree char *kept = text_to_keep(conf, pod, text, has_changed);
    g_autoptr(GPtrArray) files = pod_files(pod, kept);

    /* An edited pod.conf is not lost if the plan was made from it. */
    if (g_strcmp0(text, directory->conf) == 0) {
        plan_directory_allow(directory, POD_CONF_NAME, text);
    }
    if (!plan_directory_write(directory, files, error)) {
        return false;
    }
    warn(context, conf, pod);
    if (loss) {
        job_complain(
            context,
            "the plan has lost %s; 'onefabric wiring remove' takes a host out of the wiring", loss);
    }
    report(request, pod, result);
    return true;
}

enum exit_status
job_pod_plan(const struct job_context *context, const struct pod_plan_request *request,
             struct job_report *result, GError **error)
{
    if (!pod_is_given(request->out)) {
        error_set(error, ERROR_USAGE, "name the directory for the plan's files with --out");
        return STATUS_USAGE;
    }

    g_autoptr(plan_directory_t) directory = plan_directory_open(request->out, error);

    if (!directory) {
        return STATUS_FAILED;
    }

    g_autofree char *text = NULL;

    if (request->file) {
        text = job_read_file(context, request->file, POD_CONF_MAX_BYTES, error);
    } else {
        text = g_strdup(pod_text_or(directory->conf, ""));
    }
    return text && plan(context, request, directory, text, result, error) ? STATUS_OK
                                                                          : STATUS_FAILED;
}

static bool
needs_no_oned(const void *request G_GNUC_UNUSED)
{
    return true;
}

JOB_DEFINE_RUN(job_pod_plan)

#define KEY_OPTION(key, option, placeholder, example, help)                                        \
    JOB_MEMBER(struct pod_plan_request, values.key, option, JOB_TEXT, placeholder, example, help),

static const struct job_member members[] = {
    JOB_MEMBER(struct pod_plan_request, file, "file", JOB_FILE, "[FILE]", NULL,
               "The settings to start from; by default the directory's pod.conf"),
    JOB_MEMBER(struct pod_plan_request, out, "out", JOB_PATH, "DIRECTORY", "pod1",
               "Where the files go"),
    /* clang-format off */
    POD_KEYS(KEY_OPTION)
    JOB_FLAG_MEMBER(struct pod_plan_request, ipv6, "ipv6", "Give the NICs IPv6 addresses"),
    /* clang-format on */
    JOB_FLAG_MEMBER(struct pod_plan_request, force, "force",
                    "Go on though this moves or drops a part of the directory's last plan"),
    {0},
};

const struct job_type pod_plan_job = {
    .name = "pod plan",
    .summary = "Plan a pod's cables and addresses, and write its switches' configuration",
    .example = "--hosts 'gpu[001-064]' --out pod1",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct pod_plan_request),
    .result_size = sizeof(struct job_report),
    .run = job_pod_plan_untyped,
    .works_without_oned = needs_no_oned,
};
