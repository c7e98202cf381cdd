#include "doctor/evidence.h"

#include <stdio.h>

#include "doctor/prefix.h"
#include "doctor/reader.h"
#include "util/text.h"

/* The rest of a longer line is skipped.  It has room for DCGM's JSON on one line. */
#define LINE_BYTES (1 << 18)

/* The last takes what the others have left. */
static const struct output_reader *const readers[] = {
    &inventory_reader,    &service_reader, &versions_reader, &log_reader,  &kernel_reader,
    &registration_reader, &links_reader,   &topology_reader, &imex_reader, &dcgm_reader,
    &nccl_reader,         &nvlsm_reader,   &leftovers_reader};

enum escape {
    ESCAPE_NONE,
    ESCAPE_BEGUN,
    ESCAPE_SEQUENCE
};

struct scanner {
    struct diagnosis *diagnosis;
    void *states[G_N_ELEMENTS(readers)];
    enum escape escape;
    size_t length;
    char line[LINE_BYTES];

    int section; /* A check, or -1. */
    char first_line[DETAIL_BYTES];

    char machine[MACHINE_BYTES]; /* The first that the document names. */
    bool has_other_machine;

    guint64 understood_lines;
};

struct scanner *
scanner_new(struct diagnosis *diagnosis)
{
    struct scanner *scanner = g_new0(struct scanner, 1);

    scanner->diagnosis = diagnosis;
    scanner->section = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        scanner->states[i] = g_malloc0(readers[i]->state_size);
    }
    return scanner;
}

void
scanner_free(struct scanner *scanner)
{
    for (size_t i = 0; scanner && i < G_N_ELEMENTS(readers); i++) {
        g_free(scanner->states[i]);
    }
    g_free(scanner);
}

static void
end_readers(struct scanner *scanner)
{
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        if (readers[i]->end) {
            readers[i]->end(&(struct output_line){
                .diagnosis = scanner->diagnosis, .state = scanner->states[i], .line = ""});
        }
        if (scanner->states[i]) {
            memset(scanner->states[i], 0, readers[i]->state_size);
        }
    }
}

static bool
is_concluded_later(const struct diagnosis *diagnosis, enum check check)
{
    return check == CHECK_VERSIONS || (check == CHECK_CONFIG && diagnosis->fabric_mode >= 0) ||
           (check == CHECK_LOG && *diagnosis->no_switch_line);
}

/* 'status' is -1 if the section was cut. */
static void
end_section(struct scanner *scanner, int status)
{
    struct diagnosis *diagnosis = scanner->diagnosis;
    int check = scanner->section;

    end_readers(scanner);
    if (check >= 0 && status < 0) {
        diagnosis_judge(diagnosis, check, RESULT_UNKNOWN, "its output is cut short");
    } else if (check == CHECK_KERNEL && status == 0) {
        diagnosis_judge(diagnosis, check, RESULT_PASS, "no fatal Xid or SXid");
    } else if (check >= 0 && !diagnosis->checks[check].result &&
               !is_concluded_later(diagnosis, check)) {
        diagnosis_judge(diagnosis, check, RESULT_UNKNOWN, "%s",
                        *scanner->first_line ? scanner->first_line : "there is nothing to go by");
    }
    scanner->section = -1;
    diagnosis->place = PLACE_FILE;
}

static int
index_of(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++) {
        if (g_str_equal(names[i], name)) {
            return i;
        }
    }
    return -1;
}

static void
take_mark(struct scanner *scanner, char **words)
{
    int place = index_of(place_names, words[1]);
    int check = index_of(check_names, words[2]);

    end_section(scanner, g_str_equal(words[1], "end") ? number_of(words[2]) : -1);
    if (place >= 0 && check >= 0) {
        scanner->section = check;
        scanner->diagnosis->checks[check].place = scanner->diagnosis->place = place;
        *scanner->first_line = '\0';
    }
}

/* A guest is a tenant's, and speaks only of the GPUs that it has. */
static bool
reads_guests(const struct output_reader *reader, int section)
{
    if (reader == &imex_reader) {
        return section == CHECK_IMEX;
    }
    return reader == &registration_reader || reader == &links_reader ||
           reader == &topology_reader || reader == &dcgm_reader || reader == &nccl_reader ||
           reader == &kernel_reader || reader == &leftovers_reader;
}

/* Returns whether a rule with a needle matched.  Unless 'takes', the line is only looked at. */
static bool
apply_rules(const struct output_reader *reader, const struct output_line *reading, bool takes)
{
    bool matched = false;

    for (const struct rule *rule = reader->rules; rule->needle; rule++) {
        if (!strstr(reading->line, rule->needle)) {
            continue;
        }

        g_auto(GStrv) groups = rule->pattern ? text_capture(rule->pattern, reading->line) : NULL;

        if (rule->pattern && !groups) {
            continue;
        }
        matched |= *rule->needle != '\0';
        if (takes) {
            rule->take(reading, groups);
        }
    }
    return matched;
}

static void
note_machine(struct scanner *scanner, const char *machine)
{
    if (!*scanner->machine) {
        g_strlcpy(scanner->machine, machine, sizeof scanner->machine);
    } else if (!g_str_equal(machine, scanner->machine)) {
        scanner->has_other_machine = true;
        diagnosis_judge(scanner->diagnosis, CHECK_INVENTORY, RESULT_UNKNOWN,
                        "it mixes the output of %s and %s; give that of one machine at a time",
                        scanner->machine, machine);
    }
}

static void
give_to_readers(struct scanner *scanner, const char *start)
{
    struct diagnosis *diagnosis = scanner->diagnosis;
    struct line_prefix prefix = {.tagged = start, .text = start};
    bool understood = false;

    if (scanner->section < 0) {
        prefix = prefix_parse(start);
    }

    bool of_other =
        *prefix.machine && *scanner->machine && !g_str_equal(prefix.machine, scanner->machine);

    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        const struct output_reader *reader = readers[i];
        const char *text = reader->reads_logs ? start : prefix.text;
        int indent = (int)strspn(text, " \t");
        const struct output_line reading = {diagnosis,
                                            scanner->states[i],
                                            text + indent,
                                            indent,
                                            prefix.tagged,
                                            scanner->section,
                                            of_other || scanner->has_other_machine,
                                            &understood};

        /* A collective may span machines.  The rows of two machines' tables would spoil both. */
        bool spans = reader == &nccl_reader;

        if (!text[indent] ||
            (diagnosis->place == PLACE_GUEST && !reads_guests(reader, scanner->section)) ||
            !apply_rules(reader, &reading, !of_other || spans || reader->reads_logs)) {
            continue;
        }
        understood = true;
        if (*prefix.machine && !spans) {
            note_machine(scanner, prefix.machine);
        }
    }
    scanner->understood_lines += understood;
}

static void
take_line(struct scanner *scanner)
{
    char *start = scanner->line;

    scanner->line[scanner->length] = '\0';
    scanner->length = 0;

    /* Byte order marks, and the quoting of a mail. */
    start += strspn(start, "\xef\xbb\xbf\xff\xfe>");

    bool of_guest = scanner->diagnosis->place == PLACE_GUEST;
    char *quote = start + strspn(start, " \t");
    bool is_quoted = of_guest && *quote == *GUEST_QUOTE;

    if (is_quoted) {
        start = quote + MIN(strlen(quote), strlen(GUEST_QUOTE));
    }

    int indent = (int)strspn(start, " \t");
    const char *line = g_strchomp(start + indent);
    g_auto(GStrv) mark = NULL;

    if (*line == '#' && !is_quoted) {
        mark = text_capture("^" SECTION_MARK " ([a-z-]+) ([a-z0-9-]+)$", line);
    }
    if (mark) {
        take_mark(scanner, mark);
        return;
    }
    if (!*scanner->first_line) {
        g_strlcpy(scanner->first_line, line, sizeof scanner->first_line);
    }
    if (*line) {
        give_to_readers(scanner, start);
    }
}

/* What a ticket or a word processor makes of spaces, quotes and hyphens. */
static void
undo_typography(struct scanner *scanner)
{
    static const char *const forms[][2] = {{"\u00a0", " "},  {"\u2018", "'"},  {"\u2019", "'"},
                                           {"\u201c", "\""}, {"\u201d", "\""}, {"\u2013", "-"},
                                           {"\u2014", "-"}};

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        size_t length = strlen(forms[i][0]);

        if (scanner->length >= length &&
            memcmp(scanner->line + scanner->length - length, forms[i][0], length) == 0) {
            scanner->length -= length;
            scanner->line[scanner->length++] = *forms[i][1];
        }
    }
}

/* Colours are dropped, and so are zero bytes, which is all that UTF-16 adds to these tools' text.
 */
void
scanner_feed(struct scanner *scanner, const char *bytes, size_t length)
{
    for (const char *at = bytes; at < bytes + length; at++) {
        if (*at == '\n' || *at == '\r') {
            scanner->escape = ESCAPE_NONE;
            take_line(scanner);
        } else if (*at == '\033') {
            scanner->escape = ESCAPE_BEGUN;
        } else if (*at && scanner->escape) {
            bool goes_on = scanner->escape == ESCAPE_BEGUN ? *at == '[' || *at == '(' : *at < '@';

            scanner->escape = goes_on ? ESCAPE_SEQUENCE : ESCAPE_NONE;
        } else if (*at && scanner->length < LINE_BYTES - 1) {
            scanner->line[scanner->length++] = *at;
            if ((guchar)*at >= 0x80) {
                undo_typography(scanner);
            }
        }
    }
}

void
scanner_end_document(struct scanner *scanner)
{
    scanner_feed(scanner, "\n", 1);
    end_section(scanner, -1);
    *scanner->machine = '\0';
    scanner->has_other_machine = false;
}

guint64
scanner_understood_lines(const struct scanner *scanner)
{
    return scanner->understood_lines;
}

void
scanner_read_text(struct scanner *scanner, const char *text)
{
    scanner_feed(scanner, text, strlen(text));
    scanner_end_document(scanner);
}

bool
scanner_read_file(struct scanner *scanner, const char *path, GError **error)
{
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "rbe");
    char chunk[1 << 16];
    size_t length = 0;

    while (file && (length = fread(chunk, 1, sizeof chunk, file))) {
        scanner_feed(scanner, chunk, length);
    }

    bool ok = file && !ferror(file);

    if (!ok) {
        error_set(error, ERROR_USAGE, "cannot read %s: %s", path, g_strerror(errno));
    }
    if (file && file != stdin) {
        fclose(file);
    }
    scanner_end_document(scanner);
    return ok;
}
