#include "command.h"

static gboolean
on_group(const char *name G_GNUC_UNUSED, const char *value, void *pointer,
         GError **error G_GNUC_UNUSED)
{
    struct options *options = pointer;

    g_free(options->group);
    options->group = g_strdup(value ? value : "");
    return TRUE;
}

static void
add_entries(GOptionGroup *group, const struct command *command, struct options *options)
{
    const GOptionEntry entries[] = {
        {"host", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->hosts,
         "Only this host; may be repeated", "ID|NAME"},
        {"cluster", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->clusters,
         "Only this cluster's hosts; may be repeated", "ID|NAME"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print one JSON object", NULL},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &options->csv, "Print the table as CSV", NULL},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &options->dry_run, "Print the plan and change nothing",
         NULL},
        {"force", 0, 0, G_OPTION_ARG_NONE, &options->force, "Do it even under a running VM", NULL},
        {"vnet", 0, 0, G_OPTION_ARG_STRING, &options->vnet,
         "The vNet whose SPX_VNI the tenant gets", "ID|NAME"},
        {"user", 0, 0, G_OPTION_ARG_STRING, &options->user,
         "The user to give it to; by default the one called NAME", "ID|NAME"},
        {"group", 0, G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK, on_group,
         "A group instead of a user; by default the one called NAME", "ID|NAME"},
    };
    g_auto(GStrv) taken = g_strsplit(command->options, " ", -1);

    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        if (g_strv_contains((const char *const *)taken, entries[i].long_name)) {
            g_option_group_add_entries(group, (GOptionEntry[]){entries[i], {0}});
        }
    }
}

bool
options_parse(const struct command *command, char **argv, struct context *context, GError **error)
{
    g_autofree char *program = g_strconcat("onefabric ", command->name, NULL);
    g_autofree char *example = g_strdup_printf("Example:\n  %s %s\n", program, command->example);
    g_autoptr(GOptionContext) parser = g_option_context_new(command->arguments);
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, &context->options, NULL);
    g_auto(GStrv) expected = g_strsplit(command->arguments, " ", -1);
    g_auto(GStrv) words = g_strdupv(argv);

    g_set_prgname(program);
    add_entries(group, command, &context->options);
    g_option_context_set_main_group(parser, group);
    g_option_context_set_summary(parser, command->summary);
    g_option_context_set_description(parser, example);
    if (!g_option_context_parse_strv(parser, &words, error)) {
        return false;
    }
    context->arguments = g_strdupv(words + 1);
    if (g_strv_length(context->arguments) != g_strv_length(expected)) {
        return fail(error, ERROR_USAGE, "usage: %s %s [OPTION...]; see '%s --help'", program,
                    command->arguments, program);
    }
    return !context->options.json || !context->options.csv ||
           fail(error, ERROR_USAGE, "give either --json or --csv");
}

void
options_clear(struct context *context)
{
    g_strfreev(context->arguments);
    g_strfreev(context->options.hosts);
    g_strfreev(context->options.clusters);
    g_free(context->options.vnet);
    g_free(context->options.user);
    g_free(context->options.group);
}
