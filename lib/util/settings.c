#include "util/settings.h"

#include "util/file.h"
#include "util/text.h"

#define GROUP "onefabric"
#define PATH_PATTERN "/.*"
#define PCI_ID_PATTERN "[[:xdigit:]]{4}:[[:xdigit:]]{4}"

enum kind {
    NUMBER,
    CHOICE,
    TEXT
};

struct key {
    const char *name;
    size_t offset;
    enum kind kind;
    int max;             /* NUMBER: the least is 1. */
    const char *initial; /* $ETC and $LOG stand for OpenNebula's directories. */
    const char *allowed; /* CHOICE: the words in the order of the enum.  TEXT: a pattern. */
    const char *expected;
};

#define MEMBER(name) #name, offsetof(struct settings, name)
#define NUMBER_KEY(name, initial, max)                                                             \
    {                                                                                              \
        MEMBER(name), NUMBER, max, initial, NULL, NULL                                             \
    }
#define CHOICE_KEY(name, initial, words)                                                           \
    {                                                                                              \
        MEMBER(name), CHOICE, 0, initial, words, NULL                                              \
    }
#define TEXT_KEY(name, initial, pattern, expected)                                                 \
    {                                                                                              \
        MEMBER(name), TEXT, 0, initial, pattern, expected                                          \
    }
#define PATH_KEY(name, initial) TEXT_KEY(name, initial, PATH_PATTERN, "an absolute path")

static const struct key keys[] = {
    CHOICE_KEY(run_on, "host", "host|frontend"),
    TEXT_KEY(frontends, "", "([\\w:][\\w.:-]*([ \t,;]+[\\w:][\\w.:-]*)*)?",
             "a list of names or addresses"),
    TEXT_KEY(frontend_user, "oneadmin", "[\\w.-]+", "a user name"),
    NUMBER_KEY(frontend_ssh_port, "22", 65535),
    PATH_KEY(frontend_key, "$ETC/onefabric/frontend_key"),
    PATH_KEY(frontend_known_hosts, "$ETC/onefabric/frontend_known_hosts"),
    NUMBER_KEY(election_timeout, "30", 600),
    NUMBER_KEY(max_removal_percent, "25", 100),
    NUMBER_KEY(sync_timeout, "300", 3600),
    NUMBER_KEY(connect_timeout, "10", 600),
    PATH_KEY(remotes_dir, "/var/tmp/one"),
    PATH_KEY(audit_dir, "$LOG"),
    NUMBER_KEY(audit_keep_days, "366", 36600),
    CHOICE_KEY(activation, "auto", "auto|manual"),
    TEXT_KEY(libvirt_uri, "qemu:///system", "\\S+:\\S+", "a libvirt URI"),
    TEXT_KEY(service_vm, "one-fabricmanager", "\\S+", "a libvirt domain name"),
    NUMBER_KEY(service_vm_timeout, "60", 3600),
    PATH_KEY(gpu_map, "/etc/one/onefabric/gpumap"),
    TEXT_KEY(fabric_nics, "15b3:a2dc 15b3:1023", "([ \t,;]*" PCI_ID_PATTERN ")*[ \t,;]*",
             "a list of PCI ids like 15b3:a2dc"),
    TEXT_KEY(leaf_user, "onefabric", "[\\w.-]+", "a user name"),
    NUMBER_KEY(leaf_ssh_port, "22", 65535),
    PATH_KEY(leaf_key, "$ETC/onefabric/leaf_key"),
    PATH_KEY(leaf_known_hosts, "$ETC/onefabric/leaf_known_hosts"),
    CHOICE_KEY(leaf_api, "rest", "rest|cli"),
    CHOICE_KEY(leaf_warnings, "refuse", "refuse|accept"),
    NUMBER_KEY(leaf_timeout, "120", 3600),
    TEXT_KEY(vrf_fragment, "", "|" PATH_PATTERN, "an absolute path"),
};

static char *
expand_location(const char *text)
{
    const char *location = g_getenv("ONE_LOCATION");
    g_autofree char *root = location && *location ? g_canonicalize_filename(location, NULL) : NULL;
    g_autofree char *etc = root ? g_build_filename(root, "etc", NULL) : g_strdup("/etc/one");
    g_autofree char *log = root ? g_build_filename(root, "var", NULL) : g_strdup("/var/log/one");
    GString *expanded = g_string_new(text);

    g_string_replace(expanded, "$ETC", etc, 1);
    g_string_replace(expanded, "$LOG", log, 1);
    return g_string_free(expanded, FALSE);
}

static bool
assign(struct settings *settings, const struct key *key, const char *value, GError **error)
{
    void *member = (char *)settings + key->offset;

    if (key->kind == NUMBER) {
        return text_to_int(value, 1, key->max, member) ||
               fail(error, ERROR_USAGE, "%s is '%s'; write a whole number from 1 to %d", key->name,
                    value, key->max);
    }
    if (key->kind == CHOICE) {
        g_auto(GStrv) words = g_strsplit(key->allowed, "|", -1);

        for (int i = 0; words[i]; i++) {
            if (g_ascii_strcasecmp(words[i], value) == 0) {
                *(int *)member = i;
                return true;
            }
        }
        return fail(error, ERROR_USAGE, "%s is '%s'; write one of %s", key->name, value,
                    key->allowed);
    }
    if (!text_matches(key->allowed, value)) {
        return fail(error, ERROR_USAGE, "%s is '%s'; write %s", key->name, value, key->expected);
    }
    g_free(*(char **)member);
    *(char **)member = g_strdup(value);
    return true;
}

/* GKeyFile leaves quotes and a trailing comment in the value; oned.conf teaches both. */
static char *
bare_value(const char *value)
{
    g_autoptr(GRegex) form =
        g_regex_new("^(?|\"(.*?)\"|'(.*?)'|(.*?))\\s*(?:(?<!\\S)#.*)?$", 0, 0, NULL);

    return g_regex_replace(form, value, -1, 0, "\\1", 0, NULL);
}

static bool
read_keys(struct settings *settings, GKeyFile *file, GError **error)
{
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    g_auto(GStrv) names = g_key_file_get_keys(file, GROUP, NULL, NULL);
    bool seen[G_N_ELEMENTS(keys)] = {false};

    if (groups[1]) {
        return fail(error, ERROR_USAGE, "unknown section [%s]; remove that line", groups[1]);
    }
    for (char **name = names; *name; name++) {
        g_autofree char *written = g_key_file_get_value(file, GROUP, *name, NULL);
        g_autofree char *value = bare_value(written);
        size_t i = 0;

        while (i < G_N_ELEMENTS(keys) && g_ascii_strcasecmp(keys[i].name, *name) != 0) {
            i++;
        }
        if (i == G_N_ELEMENTS(keys)) {
            return fail(error, ERROR_USAGE, "unknown key '%s'; correct or remove it", *name);
        }
        if (seen[i]) {
            return fail(error, ERROR_USAGE, "%s is set twice; keep one line", keys[i].name);
        }
        seen[i] = true;
        if (!assign(settings, &keys[i], value, error)) {
            return false;
        }
    }
    return true;
}

struct settings *
settings_parse(const char *text, GError **error)
{
    g_autoptr(settings_t) settings = g_new0(struct settings, 1);
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *grouped = g_strconcat("[" GROUP "]\n", text, NULL);
    g_autoptr(GError) cause = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *initial = expand_location(keys[i].initial);

        if (!assign(settings, &keys[i], initial, error)) {
            return NULL;
        }
    }
    if (!g_key_file_load_from_data(file, grouped, -1, G_KEY_FILE_KEEP_TRANSLATIONS, &cause)) {
        error_set(error, ERROR_USAGE, "%s; write 'key = value'", cause->message);
        return NULL;
    }
    return read_keys(settings, file, error) ? g_steal_pointer(&settings) : NULL;
}

struct settings *
settings_load(GError **error)
{
    const char *named = g_getenv("ONEFABRIC_CONF");
    g_autofree char *path = named ? g_strdup(named) : expand_location("$ETC/onefabric.conf");
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = file_read_text(path, &cause);

    if (!text && (named || !error_is(cause, ERROR_NOT_FOUND))) {
        error_set(error, ERROR_USAGE, "%s", cause->message);
        return NULL;
    }

    struct settings *settings = settings_parse(text ? text : "", error);

    if (!settings) {
        g_prefix_error(error, "%s: ", path);
    }
    return settings;
}

int
settings_event_timeout(const struct settings *settings)
{
    /* The attach, its undoing, and the goodbyes. */
    return settings->sync_timeout + settings->leaf_timeout + 3 * settings->connect_timeout + 10;
}

void
settings_free(struct settings *settings)
{
    for (size_t i = 0; settings && i < G_N_ELEMENTS(keys); i++) {
        if (keys[i].kind == TEXT) {
            g_free(G_STRUCT_MEMBER(char *, settings, keys[i].offset));
        }
    }
    g_free(settings);
}
