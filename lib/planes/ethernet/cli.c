#include "planes/ethernet/nvue.h"
#include "planes/ethernet/revision.h"
#include "util/text.h"

/* Standard input is not a documented source for a patch. */
#define PATCH_COMMAND                                                                              \
    "file=$(mktemp --suffix=.yaml) && cat >\"$file\" && nv config patch \"$file\"; status=$?; rm -f \"$file\"; exit $status"

/* Returns standard output.  A failure that the command reports gets the code 'refusal'. */
static char *
run(struct nvue *nvue, const char *command, const char *input, enum fabric_error refusal,
    deadline_t deadline, GError **error)
{
    g_autoptr(stream_t) stream = ssh_start(nvue->connection, command, deadline, error);

    if (!stream || !stream_finish(stream, input, deadline, error)) {
        return NULL;
    }
    if (stream->status < 0) {
        error_set(error, ERROR_RETRY, "the connection was cut");
        return NULL;
    }

    g_autofree char *said = g_strconcat(stream->out->str, stream->err->str, NULL);

    if (strstr(said, "Could not connect to nvued")) {
        nvue->is_absent = true;
        error_set(error, ERROR_RETRY, "nvued does not answer; start it");
        return NULL;
    }
    if (stream->status != 0) {
        error_set(error, refusal, "nv ended with status %d: %.400s", stream->status, said);
        return NULL;
    }
    return g_strdup(stream->out->str);
}

static json_t *
show(struct nvue *nvue, const char *command, enum fabric_error refusal, deadline_t deadline,
     GError **error)
{
    g_autofree char *text = run(nvue, command, NULL, refusal, deadline, error);

    if (!text) {
        return NULL;
    }
    return json_from_text(text, error);
}

static char *
cli_list_revisions(struct nvue *nvue, deadline_t deadline, GError **error)
{
    return run(nvue, "nv config revision", NULL, ERROR_UNKNOWN, deadline, error);
}

static bool
cli_find_busy(struct nvue *nvue, char **busy, deadline_t deadline, GError **error)
{
    g_autofree char *table = cli_list_revisions(nvue, deadline, error);

    if (!table) {
        return false;
    }

    g_auto(GStrv) rows = g_strsplit(table, "\n", -1);

    for (char **row = rows; *row && !*busy; row++) {
        char *rest = NULL;
        const char *id = strtok_r(*row, " \t", &rest);
        enum revision_phase phase = revision_phase(strtok_r(NULL, " \t", &rest));

        if (phase == REVISION_WORKING || phase == REVISION_ASKING) {
            *busy = g_strdup(id);
        }
    }
    return true;
}

static json_t *
cli_read_applied(struct nvue *nvue, deadline_t deadline, GError **error)
{
    return show(nvue, "nv config show -o json", ERROR_UNKNOWN, deadline, error);
}

static json_t *
cli_read_system(struct nvue *nvue, deadline_t deadline, GError **error)
{
    return show(nvue, "nv show system -o json", ERROR_UNKNOWN, deadline, error);
}

static json_t *
cli_read_port(struct nvue *nvue, const char *port, deadline_t deadline, GError **error)
{
    g_autofree char *quoted = g_shell_quote(port);
    g_autofree char *command = g_strdup_printf("nv show interface %s -o json", quoted);

    return show(nvue, command, ERROR_NOT_FOUND, deadline, error);
}

static json_t *
cli_list_ports(struct nvue *nvue, deadline_t deadline, GError **error)
{
    return show(nvue, "nv show interface -o json", ERROR_UNKNOWN, deadline, error);
}

static json_t *
cli_read_state(struct nvue *nvue, const char *path, const char *view, deadline_t deadline,
               GError **error)
{
    g_auto(GStrv) words = g_strsplit(path, "/", -1);
    g_autoptr(GString) command = g_string_new("nv show");

    for (char **word = words; *word; word++) {
        g_autofree char *quoted = g_shell_quote(*word);

        g_string_append_printf(command, " %s", quoted);
    }
    if (view) {
        g_string_append_printf(command, " --view %s", view);
    }
    g_string_append(command, " -o json");

    json_t *state = show(nvue, command->str, ERROR_UNKNOWN, deadline, error);

    /* Each failure has the same exit status, so only the words tell them apart. */
    if (error && *error &&
        text_matches("(?s).*(does not exist|was not found|Invalid Command|is not one of).*",
                     (*error)->message)) {
        (*error)->code = ERROR_NOT_FOUND;
    }
    return state;
}

static bool
edit(struct nvue *nvue, const char *verb, json_t *patch, deadline_t deadline, GError **error)
{
    if (!json_object_size(patch)) {
        return true;
    }

    g_autoptr(json_t) document = json_pack("[{s:O}]", verb, patch);
    g_autofree char *text = json_dumps(document, JSON_INDENT(1));
    g_autofree char *output = run(nvue, PATCH_COMMAND, text, ERROR_FAILED, deadline, error);

    return output != NULL;
}

static void
cli_discard(struct nvue *nvue, deadline_t deadline)
{
    g_free(run(nvue, "nv config detach", NULL, ERROR_FAILED, deadline, NULL));
}

static bool
cli_stage(struct nvue *nvue, const struct patch *patch, deadline_t deadline, GError **error)
{
    /* The account's pending revision outlives the login that made it. */
    cli_discard(nvue, deadline);
    return edit(nvue, "unset", patch->nulls, deadline, error) &&
           edit(nvue, "set", patch->values, deadline, error);
}

static bool
cli_apply(struct nvue *nvue, const char *message, deadline_t deadline, GError **error)
{
    g_autofree char *quoted = g_shell_quote(message);
    g_autofree char *command =
        g_strdup_printf("nv config apply %s -m %s 2>&1",
                        nvue->accept_warnings ? "--assume-yes" : "--assume-no", quoted);
    g_autofree char *said = run(nvue, command, NULL, ERROR_FAILED, deadline, error);

    if (!said) {
        return false;
    }
    /* It can exit 0 after a failure, and even go on to say "applied". */
    if (!text_matches("(?s).*applied(_and_saved)? \\[rev_id: .*", said) ||
        text_matches("(?s).*(Failure during apply|Unable to |Invalid config|Error:).*", said)) {
        return fail(error, ERROR_FAILED,
                    "'nv config apply' said: %.400s; look at the leaf's syslog", said);
    }
    if (strstr(said, "applied_and_saved")) {
        return true;
    }

    g_autofree char *saved = run(nvue, "nv config save", NULL, ERROR_FAILED, deadline, error);

    return saved != NULL;
}

const struct nvue_api nvue_cli = {
    cli_find_busy,  cli_list_revisions, cli_read_applied, cli_read_system, cli_read_port,
    cli_list_ports, cli_read_state,     cli_stage,        cli_apply,       cli_discard,
};
