#include "command.h"

#include <stdio.h>

#include "jobs/list.h"
#include "run.h"
#include "suggest.h"
#include "util/text.h"

/* With 'first_word', only the commands that begin with it. */
static void
list_commands(FILE *stream, const char *first_word)
{
    g_autofree char *prefix = first_word ? g_strconcat(first_word, " ", NULL) : g_strdup("");

    for (const struct job_type *const *type = all_jobs; *type; type++) {
        g_autofree char *form = g_strjoin(" ", (*type)->name, job_arguments_text(*type), NULL);

        if (g_str_has_prefix((*type)->name, prefix)) {
            fprintf(stream, "  %-28s%s\n", form, (*type)->summary);
        }
    }
}

static void
print_usage(FILE *stream, const char *first_word)
{
    fputs(
        "Usage: onefabric COMMAND [OPTION...]\n\nNVSwitch partitions, Spectrum-X VRFs and InfiniBand PKeys for OpenNebula.\n\n",
        stream);
    list_commands(stream, first_word);
    fputs(
        "\n'onefabric COMMAND --help' lists its options.\n"
        "Exit status: 0 done or healthy, 1 failed or a fault found, 2 wrong use, 3 could not tell.\n",
        stream);
}

/* Whether it is the first of two words, as "tenant" is. */
static bool
is_group(const char *word)
{
    g_autofree char *prefix = g_strconcat(word, " ", NULL);

    for (const struct job_type *const *type = all_jobs; *type; type++) {
        if (g_str_has_prefix((*type)->name, prefix)) {
            return true;
        }
    }
    return false;
}

static bool
asks_for_help(const char *const *words)
{
    return words[0] && !words[1] &&
           g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, words[0]);
}

/* The usage may be long, so what is wrong comes after it. */
static enum exit_status
refuse(const char *const *words)
{
    bool in_group = is_group(words[0]);

    print_usage(stderr, in_group ? words[0] : NULL);
    if (words[0][0] == '-' || (in_group && (!words[1] || words[1][0] == '-'))) {
        return STATUS_USAGE;
    }

    g_autofree char *typed = g_strjoin(" ", words[0], in_group ? words[1] : NULL, NULL);
    g_autofree char *shown = text_one_line(typed);
    g_autofree char *meant = suggest_commands(words);

    if (meant) {
        fprintf(stderr, "\nonefabric: '%s' is not a command; did you mean %s?\n", shown, meant);
    } else {
        fprintf(stderr, "\nonefabric: '%s' is not a command\n", shown);
    }
    return STATUS_USAGE;
}

enum exit_status
command_main(const char *const *words)
{
    if (!words[0]) {
        print_usage(stderr, NULL);
        return STATUS_USAGE;
    }

    int used = 0;
    const struct job_type *type = jobs_find_by_words(words, &used);

    if (type) {
        return run_command(type, words + used);
    }
    if (!words[1] && (g_str_equal(words[0], "--version") || g_str_equal(words[0], "-V"))) {
        puts(PACKAGE_STRING);
        return STATUS_OK;
    }
    if (asks_for_help(words)) {
        print_usage(stdout, NULL);
        return STATUS_OK;
    }
    if (is_group(words[0]) && asks_for_help(words + 1)) {
        print_usage(stdout, words[0]);
        return STATUS_OK;
    }
    return refuse(words);
}
