#include "command.h"
#include "util/text.h"

static gboolean
on_vm(const char *name G_GNUC_UNUSED, const char *value, void *options, GError **error)
{
    return text_to_int(value, 0, G_MAXINT, &((struct options *)options)->vm) ||
           fail(error, ERROR_USAGE, "'%s' is not a VM's id", value);
}

static gboolean
on_timeout(const char *name G_GNUC_UNUSED, const char *value, void *options, GError **error)
{
    return text_to_int(value, 1, 3600, &((struct options *)options)->timeout) ||
           fail(error, ERROR_USAGE, "'%s' is not a number of seconds from 1 to 3600", value);
}

static gboolean
on_count(const char *name, const char *value, void *pointer, GError **error)
{
    struct options *options = pointer;

    return text_to_int(value, 1, 1024,
                       g_str_equal(name, "--gpus") ? &options->gpus : &options->parallel) ||
           fail(error, ERROR_USAGE, "%s '%s' is not a number from 1 to 1024", name, value);
}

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
        {"force", 0, 0, G_OPTION_ARG_NONE, &options->force,
         "Go on in spite of a running VM or of a machine that is away", NULL},
        {"yes", 'y', 0, G_OPTION_ARG_NONE, &options->yes, "Do not stop and ask", NULL},
        {"tenant", 0, 0, G_OPTION_ARG_STRING, &options->tenant, "Only what concerns this tenant",
         "NAME"},
        {"vm", 0, 0, G_OPTION_ARG_CALLBACK, on_vm, "Only what concerns this VM", "ID"},
        {"timeout", 0, 0, G_OPTION_ARG_CALLBACK, on_timeout, "Kill the command after this long",
         "SECONDS"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &options->from,
         "Output of nvidia-smi -q or dmidecode, to write to --host or to print", "FILE"},
        {"leaf", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->leaves, "The leaf, by its SPX_LEAF_IP",
         "ADDRESS"},
        {"fit", 0, 0, G_OPTION_ARG_STRING, &options->fit, "Tell whether this whole job fits",
         "VMSxGPUS[+NICS],..."},
        {"local", 0, 0, G_OPTION_ARG_NONE, &options->local, "This machine, without OpenNebula",
         NULL},
        {"gpus", 0, 0, G_OPTION_ARG_CALLBACK, on_count, "How many GPUs there should be", "N"},
        {"prove", 0, 0, G_OPTION_ARG_NONE, &options->prove,
         "Also test NVLink under load, where no fault shows", NULL},
        {"bundle", 0, 0, G_OPTION_ARG_FILENAME, &options->bundle, "Save the evidence, for a ticket",
         "FILE"},
        {"stop-vms", 0, 0, G_OPTION_ARG_NONE, &options->stop_vms,
         "Undeploy the host's VMs instead of waiting for them", NULL},
        {"parallel", 0, 0, G_OPTION_ARG_CALLBACK, on_count, "Repair this many hosts at a time",
         "N"},
        {"check", 0, 0, G_OPTION_ARG_NONE, &options->check,
         "Test each assumption, and change nothing", NULL},
        {"undo", 0, 0, G_OPTION_ARG_NONE, &options->undo, "Remove what setup has added", NULL},
        {"run-on", 0, 0, G_OPTION_ARG_STRING, &options->run_on, "Where the hooks' work runs",
         "frontend|host"},
        {"rotate", 0, 0, G_OPTION_ARG_STRING, &options->rotate,
         "Replace host-keys, leaf-key or token", "WHAT"},
        {"accept-key", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->accepted_keys,
         "Trust a leaf with this host key; may be repeated", "SHA256:..."},
        {"templates", 0, 0, G_OPTION_ARG_NONE, &options->templates,
         "Read the SPX_* attributes of oneadmin's VM templates", NULL},
        {"replace", 0, 0, G_OPTION_ARG_NONE, &options->replace,
         "Remove the other rows of each host that is named", NULL},
        {"bare-metal", 0, 0, G_OPTION_ARG_NONE, &options->bare_metal,
         "Register the servers that OpenNebula does not know", NULL},
        {"planes", 0, 0, G_OPTION_ARG_STRING, &options->planes,
         "Of east-west, infiniband and north-south; by default all that the site has", "LIST"},
        {"membership", 0, 0, G_OPTION_ARG_STRING, &options->membership,
         "In its PKey; limited members cannot reach each other", "full|limited"},
        {"mtu", 0, 0, G_OPTION_ARG_STRING, &options->mtu, "Of its PKey", "2048|4096"},
        {"description", 0, 0, G_OPTION_ARG_STRING, &options->description, "A note on the tenant",
         "TEXT"},
        {"max-gpus", 0, 0, G_OPTION_ARG_STRING, &options->max_gpus,
         "The most GPUs, or their ports, that it may be assigned; -1 for no limit", "N"},
        {"pkey", 0, 0, G_OPTION_ARG_STRING, &options->pkey, "Only this PKey, on your word",
         "0xNNNN"},
        {"vrf", 0, 0, G_OPTION_ARG_STRING, &options->vrf, "Only this VRF, on your word", "NAME"},
        {"port", 0, 0, G_OPTION_ARG_STRING, &options->port, "One port of that leaf", "PORT"},
        {"reason", 0, 0, G_OPTION_ARG_STRING, &options->reason, "A note for others", "TEXT"},
        {"device", 0, 0, G_OPTION_ARG_STRING, &options->device,
         "Only this leaf, port, partition or PCI address", "WORDS"},
        {"actor", 0, 0, G_OPTION_ARG_STRING, &options->actor, "Only this actor's records", "ACTOR"},
        {"action", 0, 0, G_OPTION_ARG_STRING, &options->action,
         "Only this kind: change, refusal, exec and so on", "ACTION"},
        {"before", 0, 0, G_OPTION_ARG_STRING, &options->before, "Only changes from this state",
         "STATE"},
        {"after", 0, 0, G_OPTION_ARG_STRING, &options->after, "Only changes to this state",
         "STATE"},
        {"result", 0, 0, G_OPTION_ARG_STRING, &options->result,
         "Only done, kept, failed, refused, observed or unknown", "RESULT"},
        {"since", 0, 0, G_OPTION_ARG_STRING, &options->since, "Only from this time on", "TIME"},
        {"until", 0, 0, G_OPTION_ARG_STRING, &options->until, "Only up to this time", "TIME"},
        {"at", 0, 0, G_OPTION_ARG_STRING, &options->at,
         "Who had each device then: its last change up to this time", "TIME"},
        {"from-hosts", 0, 0, G_OPTION_ARG_NONE, &options->from_hosts,
         "Also read the hosts' logs, as with run_on = host", NULL},
        {"vnet", 0, 0, G_OPTION_ARG_STRING, &options->vnet,
         "An existing vNet, whose SPX_VNI the tenant gets if it has one", "ID|NAME"},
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

    context->options.vm = -1;
    g_set_prgname(program);
    add_entries(group, command, &context->options);
    g_option_context_set_main_group(parser, group);
    g_option_context_set_summary(parser, command->summary);
    g_option_context_set_description(parser, example);
    if (!g_option_context_parse_strv(parser, &words, error)) {
        return false;
    }
    context->arguments = g_strdupv(words + 1);
    if (context->options.leaves) {
        context->options.leaf =
            g_strdup(context->options.leaves[g_strv_length(context->options.leaves) - 1]);
    }
    if (g_strv_length(context->arguments) != g_strv_length(expected) &&
        !strstr(command->arguments, "...") &&
        (context->arguments[0] || command->arguments[0] != '[')) {
        return fail(error, ERROR_USAGE, "usage: %s %s [OPTION...]; see '%s --help'", program,
                    command->arguments, program);
    }
    return !context->options.json || !context->options.csv ||
           fail(error, ERROR_USAGE, "give either --json or --csv");
}

void
options_clear(struct context *context)
{
    struct options *options = &context->options;
    char *texts[] = {options->run_on, options->rotate,     options->vrf,         options->from,
                     options->tenant, options->leaf,       options->port,        options->reason,
                     options->actor,  options->action,     options->device,      options->before,
                     options->after,  options->result,     options->since,       options->until,
                     options->at,     options->vnet,       options->user,        options->group,
                     options->planes, options->membership, options->mtu,         options->pkey,
                     options->fit,    options->bundle,     options->description, options->max_gpus};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_free(texts[i]);
    }
    g_strfreev(context->arguments);
    g_strfreev(options->accepted_keys);
    g_strfreev(options->leaves);
    g_strfreev(options->hosts);
    g_strfreev(options->clusters);
}
