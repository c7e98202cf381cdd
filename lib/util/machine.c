#include "util/machine.h"

#include <unistd.h>

#include "util/process.h"

#define SCRIPT_SECONDS 60

/* Writes $f, which is in the directory $d; $made if that is new.  The size shows whether the
 * connection was cut under the text.  Only root can keep another's ownership.  A new directory is
 * handed over last, since its owner could put links in it. */
#define WRITE_FILE                                                                                                                   \
    "t=$d/.${f##*/}.$$; owner=${4:-${SUDO_UID:-$(id -ru)}}\n"                                                                        \
    "trap 'rm -f \"$t\"' EXIT; umask 077; cat >\"$t\"; [ \"$(wc -c <\"$t\")\" = \"$3\" ]\n"                                          \
    "if [ -e \"$f\" ]; then chown --reference=\"$f\" \"$t\" 2>/dev/null || [ \"$(id -u)\" != 0 ]; chmod --reference=\"$f\" \"$t\"\n" \
    "else chown \"$owner\" \"$t\"; chmod \"$2\" \"$t\"; fi\n"                                                                        \
    "sync \"$t\"; mv -fT \"$t\" \"$f\"; trap - EXIT; [ -z \"$made\" ] || { chmod 750 \"$d\"; chown \"$owner\" \"$d\"; }"

static const char write_script[] =
    "f=$(realpath -m -- \"$1\"); d=${f%/*}; made=; [ -d \"$d/\" ] || { umask 022; mkdir -p \"$d\"; made=yes; }\n" WRITE_FILE;

static const char root_write_script[] =
    "f=$1; while enter \"${f%/*}/\"; f=./${f##*/}; need_roots; [ -L \"$f\" ]; do\n"
    "  need_roots_link \"$f\"; f=$(readlink \"$f\"); case $f in /*) ;; *) f=./$f ;; esac\n"
    "done; d=.\n" WRITE_FILE;

/* 'enter' goes one step at a time and looks where it has come, so that a directory which is swapped
 * for a link meanwhile is noticed. */
static const char root_functions[] =
    "umask 022; made=\n"
    "refuse() { echo \"root does not write through $1, " MACHINE_NOT_ROOTS "\" >&2; exit 1; }\n"
    "need_roots() { [ -n \"$(find . -maxdepth 0 -uid 0 ! -perm /022)\" ] || refuse \"$PWD\"; }\n"
    "need_roots_link() { need_roots; [ -e \"$1\" ] && [ \"$(stat -c %u \"$1\")\" = 0 ] || refuse \"$PWD/${1#./}\"; }\n"
    "step() {\n"
    "  if [ -L \"./$1\" ]; then need_roots_link \"./$1\"; enter \"$(readlink \"./$1\")\"; return; fi\n"
    "  [ -e \"./$1\" ] || { need_roots; mkdir \"./$1\" || exit; made=yes; }\n"
    "  from=${PWD%/}; cd -P \"./$1\" || exit; [ \"$1\" = .. ] || [ \"$PWD\" = \"$from/$1\" ] || refuse \"$from/$1\"\n"
    "}\n"
    "enter() {\n"
    "  case $1 in /*) cd / ;; esac; set -- \"$1/\"\n"
    "  while [ -n \"$1\" ]; do case ${1%%/*} in '' | .) ;; *) step \"${1%%/*}\" ;; esac; set -- \"${1#*/}\"; done\n"
    "}\n";

struct machine *
machine_here(void)
{
    return g_memdup2(&(struct machine){.name = g_strdup(g_get_host_name())},
                     sizeof(struct machine));
}

struct machine *
machine_open(const char *name, int connect_timeout, GError **error)
{
    return machine_connect(&(struct ssh_target){.host = name}, deadline_in(connect_timeout), error);
}

struct machine *
machine_connect(const struct ssh_target *target, deadline_t deadline, GError **error)
{
    struct ssh_connection *connection = ssh_open(target, deadline, error);

    if (!connection) {
        return NULL;
    }

    struct machine *machine = g_new0(struct machine, 1);

    machine->name = g_strdup(target->host);
    machine->connection = connection;
    return machine;
}

void
machine_close(void *pointer)
{
    struct machine *machine = pointer;

    if (machine) {
        ssh_close(machine->connection);
        g_free(machine->name);
        g_free(machine);
    }
}

/* A login script may print first, so the output begins with a mark. */
#define MARK "--onefabric--\n"

static char *
make_command(const char *script, va_list arguments)
{
    g_autofree char *marked = g_strconcat("printf %s '" MARK "'; set -e; ", script, NULL);
    GString *command = g_string_new("sh -c");

    for (const char *word = marked; word; word = va_arg(arguments, const char *)) {
        g_autofree char *quoted = g_shell_quote(word);

        g_string_append_printf(command, " %s%s", quoted, word == marked ? " onefabric" : "");
    }
    return g_string_free(command, FALSE);
}

static struct stream *
start(struct machine *machine, const char *command, bool privileged, deadline_t deadline,
      GError **error)
{
    const char *argv[] = {"sh", "-c", command, NULL};

    if (machine->connection) {
        return ssh_start(machine->connection, command, deadline, error);
    }
    if (privileged) {
        return process_start_privileged(argv, error);
    }
    return process_start(argv, error);
}

static void
explain_failure(const struct stream *stream, GError **error)
{
    enum fabric_error code = stream->status < 0 ? ERROR_UNKNOWN : ERROR_FAILED;
    GString *said = stream->err;

    if (!said->len) {
        error_set(error, code, "a command was cut, or failed without a word");
        return;
    }
    /* A long text has its cause at the end. */
    error_set(error, code, "%s", g_strchomp(said->str + said->len - MIN(said->len, 600)));
}

static char *
run(struct machine *machine, const char *bare, const char *input, bool privileged, GError **error)
{
    g_autofree char *command = g_strjoin(" ", machine->prefix ? machine->prefix : "", bare, NULL);
    int seconds = machine->seconds ? machine->seconds : SCRIPT_SECONDS;
    deadline_t deadline =
        deadline_within(machine->deadline ? machine->deadline : G_MAXINT64, seconds);
    g_autoptr(stream_t) stream = start(machine, command, privileged, deadline, error);

    if (!stream || !stream_finish(stream, input, deadline, error)) {
        return NULL;
    }

    const char *mark = strstr(stream->out->str, MARK);

    if (stream->status != 0 || !mark) {
        explain_failure(stream, error);
        return NULL;
    }
    return g_strdup(mark + strlen(MARK));
}

char *
machine_run(struct machine *machine, GError **error, const char *input, const char *script, ...)
{
    va_list arguments;

    va_start(arguments, script);

    g_autofree char *command = make_command(script, arguments);

    va_end(arguments);
    return run(machine, command, input, false, error);
}

bool
machine_change(struct machine *machine, GError **error, const char *input, const char *script, ...)
{
    va_list arguments;

    va_start(arguments, script);

    g_autofree char *command = make_command(script, arguments);

    va_end(arguments);

    g_autofree char *output = run(machine, command, input, false, error);

    return output != NULL;
}

bool
machine_change_as_root(struct machine *machine, GError **error, const char *input,
                       const char *script, ...)
{
    va_list arguments;

    va_start(arguments, script);

    g_autofree char *whole = g_strconcat(root_functions, script, NULL);
    g_autofree char *bare = make_command(whole, arguments);

    va_end(arguments);

    g_autofree char *command = g_strconcat(machine->connection ? "sudo -n " : "", bare, NULL);
    g_autofree char *output = run(machine, command, input, true, error);

    return output != NULL;
}

bool
machine_read(struct machine *machine, const char *path, char **text, GError **error)
{
    g_autofree char *output = machine_run(
        machine, error, NULL, "[ ! -e \"$1\" ] || { echo; cat -- \"$1\"; }", path, NULL);

    *text = output && *output ? g_strdup(output + 1) : NULL;
    return output != NULL;
}

/* Empty for whoever has logged in there. */
static char *
new_owner(const struct machine *machine)
{
    return machine->connection ? g_strdup("") : g_strdup_printf("%u", getuid());
}

bool
machine_write(struct machine *machine, const char *path, const char *text, const char *mode,
              GError **error)
{
    g_autofree char *size = g_strdup_printf("%zu", text ? strlen(text) : 0);
    g_autofree char *owner = new_owner(machine);

    if (!text) {
        return machine_change(machine, error, NULL, "rm -f -- \"$1\"", path, NULL);
    }
    return machine_change(machine, error, text, write_script, path, mode, size, owner, NULL);
}

bool
machine_write_as_root(struct machine *machine, const char *path, const char *text, const char *mode,
                      GError **error)
{
    g_autofree char *size = g_strdup_printf("%zu", text ? strlen(text) : 0);
    g_autofree char *owner = new_owner(machine);

    if (!text) {
        return machine_change_as_root(machine, error, NULL,
                                      "enter \"${1%/*}/\"; need_roots; rm -f \"./${1##*/}\"", path,
                                      NULL);
    }
    return machine_change_as_root(machine, error, text, root_write_script, path, mode, size, owner,
                                  NULL);
}
