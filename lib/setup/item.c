#include "setup/lines.h"
#include "setup/run.h"
#include "util/location.h"
#include "util/text.h"

json_t *
setup_item(const char *machine, const char *item, const char *result, const char *detail,
           const char *lines)
{
    g_autofree char *line = text_one_line(detail);

    return json_pack("{s:o, s:s, s:s, s:o, s:o}", "machine", json_text(machine), "item", item,
                     "result", result, "detail", json_text(line), "lines",
                     json_text(lines && *lines ? lines : NULL));
}

void
item_add(struct run *run, const char *machine, const char *item, const char *result,
         const char *lines, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *detail = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    g_mutex_lock(&run->mutex);
    json_array_append_new(run->items, setup_item(machine, item, result, detail, lines));
    g_mutex_unlock(&run->mutex);
}

void
item_fail(struct run *run, const char *machine, const char *item, const GError *error)
{
    item_add(run, machine, item, "failed", NULL, "%s", error->message);
}

const char *
item_needs_operator(const struct run *run)
{
    return run->request->check ? "failed" : "todo";
}

bool
item_may_change(struct run *run, const char *machine, const char *item, const char *what,
                const char *lines)
{
    if (run->request->check) {
        item_add(run, machine, item, "failed", lines,
                 "%s: not as it should be; run 'sudo onefabric setup'", what);
    } else if (run->request->dry_run) {
        item_add(run, machine, item, "planned", lines, "%s", what);
    }
    return !run->request->check && !run->request->dry_run;
}

bool
item_changed(struct run *run, const char *machine, const char *item, const char *what,
             const char *lines, const GError *error)
{
    if (error) {
        item_add(run, machine, item, "failed", NULL, "%s: %s", what, error->message);
    } else {
        item_add(run, machine, item, "changed", lines, "%s", what);
    }
    return !error;
}

void
item_explain_denial(const GError *cause, GError **error)
{
    error_set(error, cause->code, "%s; %s", cause->message,
              strstr(cause->message, MACHINE_NOT_ROOTS)
                  ? "remove any link there, or let oneadmin write it"
                  : "run this with sudo on that machine");
}

/* oneadmin can edit the settings, so of the paths that come from there root writes only those in
 * our own directory. */
static bool
root_may_write(const char *item, const char *path)
{
    g_autofree char *canonical = g_canonicalize_filename(path, NULL);
    g_autofree char *ours = location_expand("$ETC/onefabric/");

    return text_matches("gate|restrictions|scheduler|pci-filter|settings|authorized-keys", item) ||
           (g_str_equal(path, canonical) && g_str_has_prefix(path, ours));
}

/* As oneadmin; and only where that is denied, on a front-end, as root. */
static void
write_file(struct run *run, struct machine *machine, const struct file *file, const char *text,
           GError **error)
{
    g_autofree char *path = location_expand(file->path);
    bool for_root =
        g_ptr_array_find(run->frontends, machine, NULL) && root_may_write(file->item, path);
    g_autoptr(GError) denial = NULL;
    g_autoptr(GError) cause = NULL;

    if (machine_write(machine, path, text, file->mode, &denial)) {
        return;
    }
    if (!for_root) {
        error_set(error, denial->code, "%s; oneadmin must be able to write it", denial->message);
    } else if (!machine_write_as_root(machine, path, text, file->mode, &cause)) {
        item_explain_denial(cause, error);
    }
}

bool
item_edit(struct run *run, struct machine *machine, const struct file *file,
          char *(*edit)(const char *, const char *), const char *argument)
{
    g_autofree char *path = location_expand(file->path);
    g_autoptr(GError) error = NULL;
    g_autofree char *old = NULL;

    if (machine_read(machine, path, &old, &error) && !old && !file->optional &&
        !run->request->undo) {
        error_set(
            &error, ERROR_FAILED,
            "there is no such file; run this on a front-end, with ONE_LOCATION set if OpenNebula is self-contained");
    }
    if (error) {
        return item_changed(run, machine->name, file->item, path, NULL, error);
    }

    g_autofree char *new = old || file->optional ? edit(old, argument) : NULL;

    if (new && !*new && file->optional && g_strcmp0(old, new) != 0) {
        g_clear_pointer(&new, g_free);
    }
    if (g_strcmp0(old, new) == 0) {
        item_add(run, machine->name, file->item, "ok", NULL, "%s", path);
        return true;
    }

    g_autofree char *diff = g_str_equal(file->mode, "600") ? NULL : lines_diff(old, new);

    if (!item_may_change(run, machine->name, file->item, path, diff)) {
        return false;
    }
    write_file(run, machine, file, new, &error);
    return item_changed(run, machine->name, file->item, path, file->optional ? NULL : diff, error);
}

static char *
replace(const char *text G_GNUC_UNUSED, const char *argument)
{
    return g_strdup(argument);
}

bool
item_put(struct run *run, struct machine *machine, const struct file *file, const char *text)
{
    return item_edit(run, machine, file, replace, text);
}
