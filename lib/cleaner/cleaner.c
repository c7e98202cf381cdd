#include "cleaner/cleaner.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "audit/audit.h"
#include "cleaner/command.h"
#include "shim/monitor.h"
#include "util/each.h"
#include "util/file.h"
#include "util/text.h"

#define RECORD_FORMAT 1

/* A command that takes its host down must not do so for ever. */
#define MAX_RUNS_CUT_SHORT 2

static char *
path_of(const struct cleaner *cleaner, pci_address_t device, const char *suffix)
{
    return g_strdup_printf("%s/%s.%s", cleaner->directory, pci_format(device).text, suffix);
}

static bool
is_locked(const struct cleaner *cleaner, pci_address_t device)
{
    g_autofree char *path = path_of(cleaner, device, "lock");
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        return errno != ENOENT;
    }

    bool locked = flock(fd, LOCK_SH | LOCK_NB) != 0;

    close(fd);
    return locked;
}

/* NULL only if it certainly has none.  'is_running' is whether a run had the lock just before. */
static struct uncleaned *
read_record(const struct cleaner *cleaner, pci_address_t device, bool is_running)
{
    g_autofree char *path = path_of(cleaner, device, "json");
    g_autoptr(GError) error = NULL;
    g_autofree char *text = file_read_text(path, &error);
    g_autoptr(json_t) json = text ? json_from_text(text, NULL) : NULL;

    if (error_is(error, ERROR_NOT_FOUND)) {
        return NULL;
    }

    struct uncleaned *record =
        uncleaned_from_json(device, json_int_at(json, "format", 0) == RECORD_FORMAT ? json : NULL);

    record->is_running = is_running;
    if (!is_running && record->state == CLEANING_BEGUN && record->runs >= MAX_RUNS_CUT_SHORT) {
        record->state = CLEANING_FAILED;
        g_free(record->failure);
        record->failure = g_strdup_printf("was cut short %d times", record->runs);
    }
    return record;
}

static bool
write_record(const struct cleaner *cleaner, const struct uncleaned *record, GError **error)
{
    g_autofree char *path = path_of(cleaner, record->device, "json");
    g_autoptr(json_t) json = uncleaned_to_json(record);

    json_object_del(json, "running");
    json_object_set_new(json, "format", json_integer(RECORD_FORMAT));

    g_autofree char *line = json_to_line(json);

    return file_replace(path, line, error);
}

static bool
remove_record(const struct cleaner *cleaner, pci_address_t device, GError **error)
{
    g_autofree char *path = path_of(cleaner, device, "json");

    if (unlink(path) != 0 && errno != ENOENT) {
        return fail(error, ERROR_FAILED, "cannot remove %s: %s", path, g_strerror(errno));
    }
    return true;
}

static int
compare_records(const void *a, const void *b)
{
    return pci_compare((*(struct uncleaned *const *)a)->device,
                       (*(struct uncleaned *const *)b)->device);
}

struct cleaning *
cleaner_list(const struct cleaner *cleaner)
{
    struct cleaning *cleaning = cleaning_from_json(NULL);

    /* The records outlast the command, since removing that cleans nothing. */
    cleaning->is_on = *cleaner->settings->clean_command;
    cleaning->has_gpus = cleaning->is_on && cleaner->settings->clean_gpus;

    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) directory = g_dir_open(cleaner->directory, 0, &error);
    const char *name = NULL;

    if (error && !g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
        cleaning->problem = g_strdup(error->message);
    }
    while (directory && (name = g_dir_read_name(directory))) {
        g_auto(GStrv) parts = text_capture("^(.+)\\.json$", name);
        pci_address_t device = 0;

        if (parts && pci_parse(parts[1], &device)) {
            struct uncleaned *record = read_record(cleaner, device, is_locked(cleaner, device));

            if (record) {
                g_ptr_array_add(cleaning->devices, record);
            }
        }
    }
    g_ptr_array_sort(cleaning->devices, compare_records);
    return cleaning;
}

static void
append_member(GString *text, const char *name, const char *value)
{
    g_autofree char *safe = g_strndup(value ? value : "", 200);

    g_string_append_printf(text, ",%s=\"%s\"", name, g_strcanon(safe, MONITOR_SAFE, ' '));
}

char *
cleaner_monitor(const struct cleaner *cleaner)
{
    g_autoptr(cleaning_t) cleaning = cleaner_list(cleaner);
    bool may_have_reported = g_file_test(cleaner->directory, G_FILE_TEST_IS_DIR);

    /* oned keeps old vectors until it is given an empty one. */
    GString *text =
        g_string_new(may_have_reported && !cleaning->problem ? "ONEFABRIC_UNCLEANED=[]\n" : "");

    FOR_EACH (struct uncleaned, record, cleaning->devices) {
        g_autoptr(json_t) json = uncleaned_to_json(record);

        g_string_append_printf(text, "ONEFABRIC_UNCLEANED=[ADDRESS=\"%s\"",
                               pci_format(record->device).text);
        append_member(text, "OWNER", record->owner);
        append_member(text, "STATE", json_text_at(json, "state"));
        append_member(text, "RUNNING", record->is_running ? "YES" : "NO");
        if (record->failure) {
            append_member(text, "FAILURE", record->failure);
        }
        g_string_append(text, "]\n");
    }
    return g_string_free(text, FALSE);
}

/* Returns the lock, or -1.  The wait is only for those who look at it. */
static int
lock_device(const struct cleaner *cleaner, const char *address, pci_address_t *device,
            GError **error)
{
    if (!pci_parse(address, device)) {
        error_set(error, ERROR_USAGE, "the request names no PCI address");
        return -1;
    }
    *device = uncleaned_device_of(*device);
    if (is_locked(cleaner, *device)) {
        error_set(error, ERROR_FAILED, "clean_command is running on %s; wait for its end",
                  pci_format(*device).text);
        return -1;
    }

    g_autofree char *path = path_of(cleaner, *device, "lock");

    return file_lock(path, deadline_in(1), error);
}

json_t *
cleaner_note_use(const struct cleaner *cleaner, json_t *arguments, GError **error)
{
    const char *address = NULL;
    json_t *owner = NULL;

    json_object_foreach (arguments, address, owner) {
        struct uncleaned record = {.owner = (char *)json_string_value(owner)};
        int lock = lock_device(cleaner, address, &record.device, error);

        if (lock < 0) {
            return NULL;
        }

        g_autoptr(uncleaned_t) former = read_record(cleaner, record.device, false);

        if (!record.owner || (former && !g_str_equal(former->owner, record.owner))) {
            record.owner = OWNER_UNKNOWN;
        }

        bool written = write_record(cleaner, &record, error);

        close(lock);
        if (!written) {
            return NULL;
        }
    }
    return json_object();
}

static bool
check_unused(const struct cleaner *cleaner, pci_address_t device, GError **error)
{
    g_autoptr(facts_t) facts = cleaner->list_domains(cleaner->context, error);

    if (!facts) {
        return false;
    }
    FOR_EACH (struct domain, domain, facts->domains) {
        FOR_EACH_VALUE (pci_address_t, address, domain->devices) {
            if (pci_same_slot(*address, device)) {
                return fail(error, ERROR_FAILED, "the libvirt domain %s has %s; stop it first",
                            domain->name, pci_format(*address).text);
            }
        }
    }
    return true;
}

static bool
note_beginning(const struct cleaner *cleaner, pci_address_t device, bool afresh, GError **error)
{
    g_autoptr(uncleaned_t) former = read_record(cleaner, device, false);

    /* The caller has read the records a moment ago, and a run may have ended since. */
    if (!afresh && (!former || former->state == CLEANING_FAILED)) {
        return fail(error, ERROR_FAILED, "clean_command has just run on it");
    }
    return write_record(cleaner,
                        &(struct uncleaned){.device = device,
                                            .owner = former ? former->owner : OWNER_UNKNOWN,
                                            .state = CLEANING_BEGUN,
                                            .runs = afresh ? 1 : former->runs + 1},
                        error);
}

static void
audit_run(const struct cleaner *cleaner, const struct uncleaned *record)
{
    g_autofree char *actor = g_strdup_printf("service@%s", cleaner->host_name);
    g_autofree char *detail = record->failure ? uncleaned_describe(record)
                                              : g_strconcat("last used by ", record->owner, NULL);
    struct pci_text address = pci_format(record->device);

    audit_record(cleaner->settings, actor, "clean", record->failure ? "failed" : "done",
                 &(struct finding){.host_id = -1,
                                   .host = (char *)cleaner->host_name,
                                   .vm_id = -1,
                                   .device = address.text,
                                   .has_address = true,
                                   .address = record->device,
                                   .found = "not cleaned",
                                   .wanted = "cleaned",
                                   .detail = detail});
}

/* A run that is due and has no command counts as failed, so that the device shows as held back. */
static bool
hold_back(const struct cleaner *cleaner, pci_address_t device, GError **error)
{
    g_autoptr(uncleaned_t) record = read_record(cleaner, device, false);

    if (!record) {
        return fail(error, ERROR_FAILED,
                    "the host has no clean_command; set it, and run 'sudo onefabric setup'");
    }
    record->state = CLEANING_FAILED;
    g_free(record->failure);
    record->failure = g_strdup("was not set when it was to run");
    audit_run(cleaner, record);
    return write_record(cleaner, record, error);
}

json_t *
cleaner_start(const struct cleaner *cleaner, json_t *arguments, GError **error)
{
    pci_address_t device = 0;
    int lock = lock_device(cleaner, json_text_at(arguments, "device"), &device, error);

    if (lock < 0) {
        return NULL;
    }
    if (!*cleaner->settings->clean_command) {
        bool is_held = hold_back(cleaner, device, error);

        close(lock);
        return is_held ? json_object() : NULL;
    }
    if (!check_unused(cleaner, device, error) ||
        !note_beginning(cleaner, device, json_is_true(json_at(arguments, "afresh")), error)) {
        close(lock);
        return NULL;
    }
    return cleaner->detach(cleaner->context, device, lock, error) ? json_object() : NULL;
}

json_t *
cleaner_release(const struct cleaner *cleaner, json_t *arguments, GError **error)
{
    pci_address_t device = 0;
    int lock = lock_device(cleaner, json_text_at(arguments, "device"), &device, error);

    if (lock < 0) {
        return NULL;
    }

    bool released = check_unused(cleaner, device, error) && remove_record(cleaner, device, error);

    close(lock);
    return released ? json_object() : NULL;
}

bool
cleaner_run(const struct cleaner *cleaner, pci_address_t device, int lock, GError **error)
{
    g_autofree char *log = path_of(cleaner, device, "log");
    g_autoptr(uncleaned_t) record = read_record(cleaner, device, false);
    g_autoptr(GError) in_use = NULL;

    if (!record) {
        record = uncleaned_from_json(device, NULL);
    }
    g_free(record->failure);
    record->failure = clean_command_run(cleaner->settings, pci_format(device).text, log, lock);
    record->state = CLEANING_FAILED;

    /* Some hot attaches pass no hook. */
    if (!check_unused(cleaner, device, &in_use)) {
        g_free(record->owner);
        record->owner = g_strdup(OWNER_UNKNOWN);
        if (!record->failure) {
            record->failure = g_strconcat(
                "succeeded, but a VM may have had the device meanwhile: ", in_use->message, NULL);
        }
    }
    audit_run(cleaner, record);

    bool recorded = record->failure ? write_record(cleaner, record, error)
                                    : remove_record(cleaner, device, error);

    /* A service that a successful command has started may have inherited the lock. */
    if (!record->failure) {
        flock(lock, LOCK_UN);
    }
    close(lock);
    return recorded;
}
