#include "command.h"
#include "util/each.h"
#include "util/option.h"
#include "util/text.h"

/* Sets *slot, which is below 'min' until then. */
static bool
set_number(const char *option, const char *value, int min, int max, const char *what, int *slot,
           GError **error)
{
    int number = 0;

    if (!text_to_int(value, min, max, &number)) {
        return fail(error, ERROR_USAGE, "%s '%s' is not %s", option, value, what);
    }

    g_autofree char *former = g_strdup_printf("%d", *slot);

    if (*slot >= min && *slot != number) {
        return option_check_repeat(option + strlen("--"), former, value, error);
    }
    *slot = number;
    return true;
}

static gboolean
on_vm(const char *name, const char *value, void *options, GError **error)
{
    return set_number(name, value, 0, G_MAXINT, "a VM's id", &((struct options *)options)->vm,
                      error);
}

static gboolean
on_timeout(const char *name, const char *value, void *options, GError **error)
{
    return set_number(name, value, 1, 3600, "a number of seconds from 1 to 3600",
                      &((struct options *)options)->timeout, error);
}

static gboolean
on_count(const char *name, const char *value, void *pointer, GError **error)
{
    struct options *options = pointer;

    return set_number(name, value, 1, 1024, "a number from 1 to 1024",
                      g_str_equal(name, "--gpus") ? &options->gpus : &options->parallel, error);
}

static gboolean
on_group(const char *name G_GNUC_UNUSED, const char *value, void *pointer, GError **error)
{
    struct options *options = pointer;
    const char *group = value ? value : "";

    if (options->group) {
        return option_check_repeat("group", options->group, group, error);
    }
    options->group = g_strdup(group);
    return TRUE;
}

/* An option with a text, and all that was given for it. */
struct text_option {
    GOptionEntry entry;
    bool adds_up;
    char *description;
    char **values;
};

static void
text_option_free(void *pointer)
{
    struct text_option *option = pointer;

    g_free(option->description);
    g_strfreev(option->values);
    g_free(option);
}

static void
add_entry(GOptionGroup *group, GOptionEntry entry, bool adds_up, GPtrArray *texts)
{
    if (entry.arg != G_OPTION_ARG_NONE && entry.arg != G_OPTION_ARG_CALLBACK) {
        struct text_option *option = g_new0(struct text_option, 1);

        option->entry = entry;
        option->adds_up = adds_up;
        option->description =
            g_strconcat(entry.description, adds_up ? "; may be repeated" : "", NULL);
        g_ptr_array_add(texts, option);

        entry.arg = entry.arg == G_OPTION_ARG_FILENAME ? G_OPTION_ARG_FILENAME_ARRAY
                                                       : G_OPTION_ARG_STRING_ARRAY;
        entry.arg_data = &option->values;
        entry.description = option->description;
    }
    g_option_group_add_entries(group, (GOptionEntry[]){entry, {0}});
}

/* Puts the values where the entry wants them: in an array, or in one list with commas. */
static bool
store_values(struct text_option *option, GError **error)
{
    const char *name = option->entry.long_name;
    char *first[] = {option->values[0], NULL};
    char **values = option->adds_up ? option->values : first;

    if (!option->adds_up && !option_check_single(name, option->values, error)) {
        return false;
    }
    if (values[1] && g_strv_contains((const char *const *)values, "")) {
        return fail(error, ERROR_USAGE, "one --%s is empty; give it a value, or leave it out",
                    name);
    }
    if (option->entry.arg == G_OPTION_ARG_STRING_ARRAY) {
        *(char ***)option->entry.arg_data = g_strdupv(values);
    } else {
        *(char **)option->entry.arg_data = g_strjoinv(",", values);
    }
    return true;
}

static void
add_entries(GOptionGroup *group, const struct command *command, struct options *options,
            GPtrArray *texts)
{
    const GOptionEntry entries[] = {
        {"host", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->hosts, "Only this host", "ID|NAME"},
        {"cluster", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->clusters,
         "Only this cluster's hosts", "ID|NAME"},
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
         "Trust a leaf with this host key", "SHA256:..."},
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
        g_autofree char *as_list = g_strconcat(entries[i].long_name, "+", NULL);
        bool adds_up = g_strv_contains((const char *const *)taken, as_list);

        if (adds_up || g_strv_contains((const char *const *)taken, entries[i].long_name)) {
            add_entry(group, entries[i], adds_up, texts);
        }
    }
}

bool
options_parse(const struct command *command, char **argv, struct context *context, GError **error)
{
    g_autofree char *program = g_strconcat("onefabric ", command->name, NULL);
    g_autofree char *example = g_strdup_printf("Example:\n  %s %s\n", program, command->example);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(text_option_free);
    g_autoptr(GOptionContext) parser = g_option_context_new(command->arguments);
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, &context->options, NULL);
    g_auto(GStrv) expected = g_strsplit(command->arguments, " ", -1);
    g_auto(GStrv) words = g_strdupv(argv);

    context->options.vm = -1;
    g_set_prgname(program);
    add_entries(group, command, &context->options, texts);
    g_option_context_set_main_group(parser, group);
    g_option_context_set_summary(parser, command->summary);
    g_option_context_set_description(parser, example);
    if (!g_option_context_parse_strv(parser, &words, error)) {
        return false;
    }
    FOR_EACH (struct text_option, option, texts) {
        if (option->values && !store_values(option, error)) {
            return false;
        }
    }
    context->arguments = g_strdupv(words + 1);
    if (context->options.leaves && !context->options.leaves[1]) {
        context->options.leaf = g_strdup(context->options.leaves[0]);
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
