#include "jobs/call.h"

#include "util/option.h"
#include "util/text.h"

#define MAX_COMPLAINTS 20

/* A request that is being read. */
struct request_draft {
    struct job_call *call;
    GHashTable *texts; /* For each member that was given texts, a GPtrArray of them. */
    gboolean json, csv, help;
};
typedef struct request_draft request_draft_t;

static const struct job_member *
members_of(const struct job_type *type)
{
    static const struct job_member none[1];

    return type->members ? type->members : none;
}

static void *
field_of(const struct job_call *call, const struct job_member *member)
{
    return (char *)call->request + member->offset;
}

static bool
is_argument(const struct job_member *member)
{
    return member->kind >= JOB_ARGUMENT;
}

static bool
adds_up(const struct job_member *member)
{
    return member->kind == JOB_LIST || member->kind == JOB_COMMA_LIST;
}

static bool
is_array(const struct job_member *member)
{
    return member->kind == JOB_LIST || member->kind == JOB_FILES || member->kind == JOB_WORDS;
}

static const struct job_member *
find_argument(const struct job_type *type)
{
    for (const struct job_member *member = members_of(type); member->name; member++) {
        if (is_argument(member)) {
            return member;
        }
    }
    return NULL;
}

static const struct job_member *
find_member(const struct job_type *type, const char *name)
{
    for (const struct job_member *member = members_of(type); member->name; member++) {
        if (g_str_equal(member->name, name)) {
            return member;
        }
    }
    return NULL;
}

const char *
job_arguments_text(const struct job_type *type)
{
    const struct job_member *argument = find_argument(type);

    return argument ? argument->placeholder : "";
}

void
job_call_free(struct job_call *call)
{
    if (!call) {
        return;
    }
    for (const struct job_member *member = members_of(call->type); member->name; member++) {
        if (is_array(member)) {
            g_strfreev(*(char ***)field_of(call, member));
        } else if (member->kind != JOB_FLAG && member->kind != JOB_NUMBER) {
            g_free(*(char **)field_of(call, member));
        }
    }
    if (call->type->clear) {
        call->type->clear(call->result);
    }
    job_report_clear(call->result);
    g_free(call->request);
    g_free(call->result);
    g_free(call->input);
    g_free(call->help);
    g_free(call);
}

static struct request_draft
draft_start(const struct job_type *type)
{
    struct job_call *call = g_new0(struct job_call, 1);

    call->type = type;
    call->request = g_malloc0(type->request_size);
    call->result = g_malloc0(type->result_size);
    for (const struct job_member *member = members_of(type); member->name; member++) {
        if (member->kind == JOB_NUMBER) {
            *(int *)field_of(call, member) = member->range->min - 1;
        }
    }
    return (struct request_draft){
        .call = call,
        .texts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
}

static void
draft_clear(struct request_draft *draft)
{
    job_call_free(draft->call);
    g_hash_table_unref(draft->texts);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(request_draft_t, draft_clear)

static bool
set_number(const struct job_member *member, const char *value, int *field, GError **error)
{
    const struct job_range *range = member->range;
    int number = 0;

    if (!text_to_int(value, range->min, range->max, &number)) {
        return fail(error, ERROR_USAGE, "--%s '%s' is not %s", member->name, value, range->what);
    }
    if (*field >= range->min && *field != number) {
        g_autofree char *former = g_strdup_printf("%d", *field);

        return option_check_repeat(member->name, former, value, error);
    }
    *field = number;
    return true;
}

static bool
draft_add(struct request_draft *draft, const struct job_member *member, const char *value,
          GError **error)
{
    if (member->kind == JOB_FLAG) {
        *(bool *)field_of(draft->call, member) = true;
        return true;
    }
    if (member->kind == JOB_NUMBER) {
        return set_number(member, value, field_of(draft->call, member), error);
    }

    GPtrArray *texts = g_hash_table_lookup(draft->texts, member);

    if (!texts) {
        texts = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(draft->texts, (void *)member, texts);
    }
    g_ptr_array_add(texts, g_strdup(value ? value : ""));
    return true;
}

/* 'texts' ends with NULL. */
static bool
store_texts(const struct job_member *member, char **texts, void *field, GError **error)
{
    if (adds_up(member) && texts[1] && g_strv_contains((const char *const *)texts, "")) {
        return fail(error, ERROR_USAGE, "one --%s is empty; give it a value, or leave it out",
                    member->name);
    }
    if (is_array(member)) {
        *(char ***)field = g_strdupv(texts);
    } else if (member->kind == JOB_COMMA_LIST) {
        *(char **)field = g_strjoinv(",", texts);
    } else if (is_argument(member) || option_check_single(member->name, texts, error)) {
        *(char **)field = g_strdup(texts[0]);
    } else {
        return false;
    }
    return true;
}

static bool
takes_arguments(const struct job_member *argument, guint count)
{
    if (!argument) {
        return count == 0;
    }
    if (argument->kind == JOB_ARGUMENT) {
        return count == 1;
    }
    return is_array(argument) || count <= 1;
}

static struct job_call *
draft_finish(struct request_draft *draft, guint argument_count, GError **error)
{
    const struct job_type *type = draft->call->type;

    for (const struct job_member *member = members_of(type); member->name; member++) {
        GPtrArray *texts = g_hash_table_lookup(draft->texts, member);

        if (!texts) {
            continue;
        }
        g_ptr_array_add(texts, NULL);
        if (!store_texts(member, (char **)texts->pdata, field_of(draft->call, member), error)) {
            return NULL;
        }
    }
    if (!takes_arguments(find_argument(type), argument_count)) {
        error_set(error, ERROR_USAGE,
                  "usage: onefabric %s %s [OPTION...]; see 'onefabric %s --help'", type->name,
                  job_arguments_text(type), type->name);
        return NULL;
    }
    if (draft->json && draft->csv) {
        error_set(error, ERROR_USAGE, "give either --json or --csv");
        return NULL;
    }
    if (draft->json) {
        draft->call->format = JOB_FORMAT_JSON;
    } else if (draft->csv) {
        draft->call->format = JOB_FORMAT_CSV;
    }
    return g_steal_pointer(&draft->call);
}

static gboolean
on_option(const char *option, const char *value, void *pointer, GError **error)
{
    struct request_draft *draft = pointer;
    const char *name = g_str_equal(option, "-y") ? "yes" : option + strlen("--");

    return draft_add(draft, find_member(draft->call->type, name), value, error);
}

/* The rest of the words are not read, so help is given whatever is wrong with them. */
static gboolean
on_help(const char *option G_GNUC_UNUSED, const char *value G_GNUC_UNUSED, void *draft,
        GError **error)
{
    ((struct request_draft *)draft)->help = TRUE;
    return fail(error, ERROR_USAGE, "help is wanted");
}

static GOptionFlags
option_flags(const struct job_member *member)
{
    switch (member->kind) {
    case JOB_FLAG:
        return G_OPTION_FLAG_NO_ARG;
    case JOB_OPTIONAL_TEXT:
        return G_OPTION_FLAG_OPTIONAL_ARG;
    case JOB_PATH:
        return G_OPTION_FLAG_FILENAME;
    default:
        return G_OPTION_FLAG_NONE;
    }
}

static const char *
option_help(const struct job_member *member, GStringChunk *strings)
{
    g_autoptr(GString) help = g_string_new(member->help);

    if (adds_up(member)) {
        g_string_append(help, "; may be repeated");
    }
    if (member->example) {
        g_string_append_printf(help, " (--%s %s)", member->name, member->example);
    }
    return g_string_chunk_insert(strings, help->str);
}

static void
add_entry(GOptionGroup *group, GOptionEntry entry)
{
    g_option_group_add_entries(group, (GOptionEntry[]){entry, {0}});
}

/* 'strings' must outlive the result. */
static GOptionContext *
make_parser(struct request_draft *draft, GStringChunk *strings)
{
    const struct job_type *type = draft->call->type;
    GOptionContext *parser = g_option_context_new(NULL);
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, draft, NULL);
    GOptionFlags hidden = G_OPTION_FLAG_NO_ARG | G_OPTION_FLAG_HIDDEN;

    for (const struct job_member *member = members_of(type); member->name; member++) {
        if (!is_argument(member)) {
            add_entry(group,
                      (GOptionEntry){member->name, g_str_equal(member->name, "yes") ? 'y' : 0,
                                     option_flags(member), G_OPTION_ARG_CALLBACK, on_option,
                                     option_help(member, strings), member->placeholder});
        }
    }
    add_entry(group, (GOptionEntry){"json", 0, 0, G_OPTION_ARG_NONE, &draft->json,
                                    "Print one JSON object", NULL});
    if (type->has_csv) {
        add_entry(group, (GOptionEntry){"csv", 0, 0, G_OPTION_ARG_NONE, &draft->csv,
                                        "Print the table as CSV", NULL});
    }
    /* GLib's own --help would print and exit. */
    g_option_context_set_help_enabled(parser, FALSE);
    add_entry(group, (GOptionEntry){"help", 'h', G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK,
                                    on_help, "Print this help", NULL});
    add_entry(group,
              (GOptionEntry){"help-all", '?', hidden, G_OPTION_ARG_CALLBACK, on_help, NULL, NULL});
    g_option_context_set_main_group(parser, group);
    return parser;
}

static char *
make_help(const struct job_type *type, GOptionContext *parser)
{
    const struct job_member *argument = find_argument(type);
    g_autofree char *glib_help = g_option_context_get_help(parser, TRUE, NULL);
    GString *help = g_string_new(NULL);

    g_string_append_printf(help, "Usage:\n  onefabric %s [OPTION...]", type->name);
    if (argument) {
        g_string_append_printf(help, " %s", argument->placeholder);
    }
    g_string_append_printf(help, "\n\n%s\n", type->summary);
    if (argument) {
        g_string_append_printf(help, "\n%s: %s\n", argument->placeholder, argument->help);
    }
    /* What GLib puts before the options names the program that we run in. */
    g_string_append_printf(help, "\nOptions:%sExample:\n  onefabric %s %s\n",
                           strstr(glib_help, "\n  -"), type->name, type->example);
    return g_string_free(help, FALSE);
}

struct job_call *
job_call_from_words(const struct job_type *type, const char *const *words, GError **error)
{
    g_auto(request_draft_t) draft = draft_start(type);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
    g_autoptr(GOptionContext) parser = make_parser(&draft, strings);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GError) cause = NULL;

    g_strv_builder_add(builder, "onefabric");
    for (; *words; words++) {
        g_strv_builder_add(builder, *words);
    }

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    bool parsed = g_option_context_parse_strv(parser, &argv, &cause);

    if (draft.help) {
        draft.call->help = make_help(type, parser);
        return g_steal_pointer(&draft.call);
    }
    if (!parsed) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }

    const struct job_member *argument = find_argument(type);

    for (char **word = argv + 1; argument && *word; word++) {
        if (!draft_add(&draft, argument, *word, error)) {
            return NULL;
        }
    }
    return draft_finish(&draft, g_strv_length(argv + 1), error);
}

static bool
add_json_value(struct request_draft *draft, const struct job_member *member, const json_t *value,
               GError **error)
{
    if (json_is_false(value)) {
        return true;
    }
    if (json_is_true(value) && (member->kind == JOB_FLAG || member->kind == JOB_OPTIONAL_TEXT)) {
        return draft_add(draft, member, NULL, error);
    }
    if (member->kind == JOB_FLAG || !(json_is_string(value) || json_is_number(value))) {
        return fail(error, ERROR_USAGE, "'%s' has a value of the wrong type", member->name);
    }

    g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value))
                                                  : json_dumps(value, JSON_ENCODE_ANY);

    if (member->kind == JOB_FILE || member->kind == JOB_FILES) {
        g_free(draft->call->input);
        draft->call->input = g_steal_pointer(&text);
        return draft_add(draft, member, "-", error);
    }
    return draft_add(draft, member, text, error);
}

static bool
add_json_member(struct request_draft *draft, const char *key, const json_t *value, GError **error)
{
    const struct job_type *type = draft->call->type;
    g_autofree char *name = g_strdelimit(g_strdup(key), "_", '-');
    const struct job_member *member = find_member(type, name);

    if (type->has_csv && g_str_equal(name, "csv")) {
        draft->csv = json_is_true(value);
        return true;
    }
    if (!member) {
        return fail(error, ERROR_USAGE, "'%s' takes no '%.80s'", type->name, key);
    }
    if (!json_is_array(value)) {
        return add_json_value(draft, member, value, error);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!add_json_value(draft, member, json_array_get(value, i), error)) {
            return false;
        }
    }
    return true;
}

struct job_call *
job_call_from_json(const struct job_type *type, const json_t *values, GError **error)
{
    g_auto(request_draft_t) draft = draft_start(type);
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach ((json_t *)values, key, value) {
        if (!add_json_member(&draft, key, value, error)) {
            return NULL;
        }
    }

    const GPtrArray *arguments = g_hash_table_lookup(draft.texts, find_argument(type));

    draft.json = !draft.csv;
    return draft_finish(&draft, arguments ? arguments->len : 0, error);
}

static void
pass_warning_on(const void *context, const char *line)
{
    job_complain(context, "%s", line);
}

enum exit_status
job_call_run(struct job_call *call, const struct job_context *context, GError **error)
{
    const struct job_type *type = call->type;
    struct job_context own = *context;
    struct settings settings = *context->settings;

    if (call->help) {
        error_set(error, ERROR_USAGE, "only the command gives help");
        return STATUS_USAGE;
    }
    if (!context->one && !(type->works_without_oned && type->works_without_oned(call->request))) {
        g_propagate_error(error, g_error_copy(context->no_oned));
        return error_exit_status(*error);
    }
    settings.warnings = (struct warning_sink){pass_warning_on, context};
    own.settings = &settings;
    own.format = call->format;
    own.input = call->input;

    enum exit_status status = type->run(&own, call->request, call->result, error);

    return *error ? error_exit_status(*error) : status;
}

struct complaints {
    GMutex mutex;
    GString *text;
    int count;
};

static void
keep_complaint(void *pointer, const char *line)
{
    struct complaints *complaints = pointer;

    g_mutex_lock(&complaints->mutex);
    if (complaints->count < MAX_COMPLAINTS) {
        text_append_item(complaints->text, "\n", line);
    } else if (complaints->count == MAX_COMPLAINTS) {
        text_append_item(complaints->text, "\n",
                         "there is more; run the command itself to see all");
    }
    complaints->count++;
    g_mutex_unlock(&complaints->mutex);
}

static json_t *
result_in_format(const struct job_call *call)
{
    const struct job_report *report = call->result;

    if (call->format != JOB_FORMAT_CSV) {
        return json_incref(report->json);
    }

    g_autofree char *csv = job_report_csv(report);

    return json_text(csv);
}

json_t *
job_call_outcome(struct job_call *call, const struct job_context *context)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct complaints complaints = {.text = text};
    struct job_context own = *context;
    g_autoptr(GError) error = NULL;

    g_mutex_init(&complaints.mutex);
    own.caller = (struct job_caller){.complain = keep_complaint};
    own.data = &complaints;

    enum exit_status status = job_call_run(call, &own, &error);

    if (error) {
        job_complain_of(&own, error);
    }
    g_mutex_clear(&complaints.mutex);
    return json_pack("{s:i, s:o?, s:o}", "exit", status, "result", result_in_format(call), "error",
                     json_text(text->len ? text->str : NULL));
}

json_t *
job_outcome_of_error(const GError *error)
{
    g_autofree char *line = text_one_line(error->message);

    return json_pack("{s:i, s:n, s:o}", "exit", error_exit_status(error), "result", "error",
                     json_text(line));
}
