#include "util/settings.h"

#include "util/location.h"

#define KEYS_OF struct settings
#define PCI_ID_PATTERN "[[:xdigit:]]{4}:[[:xdigit:]]{4}"

#define COMMAND_KEY(name) TEXT_KEY(name, "", ".*", "a command")

static const struct key keys[] = {
    CHOICE_KEY(run_on, "host", "host|frontend"),
    TEXT_KEY(frontends, "", "([\\w:][\\w.:-]*([ \t,;]+[\\w:][\\w.:-]*)*)?",
             "a list of names or addresses"),
    TEXT_KEY(frontend_user, "oneadmin", "[\\w.-]+", "a user name"),
    NUMBER_KEY(frontend_ssh_port, "22", 65535),
    PATH_KEY(frontend_key, "$ETC/onefabric/frontend_key"),
    PATH_KEY(frontend_known_hosts, "$ETC/onefabric/frontend_known_hosts"),
    CHOICE_KEY(hand_over, "on", "off|on"),
    NUMBER_KEY(election_timeout, "30", 600),
    TEXT_KEY(one_auth, "", "|/.*", "an absolute path"),
    TEXT_KEY(one_endpoint, "", "|https?://\\S+", "a URL"),
    NUMBER_KEY(max_removal_percent, "25", 100),
    NUMBER_KEY(boot_retries, "5", 100),
    NUMBER_KEY(sync_timeout, "300", 3600),
    NUMBER_KEY(connect_timeout, "10", 600),
    PATH_KEY(remotes_dir, "/var/tmp/one"),
    PATH_KEY(audit_dir, "$LOG"),
    NUMBER_KEY(audit_keep_days, "366", 36600),
    CHOICE_KEY(placement, "on", "off|on"),
    NUMBER_KEY(job_reserve_gpus, "64", 1000000),
    NUMBER_KEY(job_reserve_tray_gpus, "72", 1000000),
    NUMBER_KEY(job_reserve_after, "60", 31622400),
    NUMBER_KEY(job_split_after, "86400", 31622400),
    CHOICE_KEY(guest_context, "on", "off|on"),
    CHOICE_KEY(activation, "auto", "auto|manual"),
    TEXT_KEY(libvirt_uri, "qemu:///system", "\\S+:\\S+", "a libvirt URI"),
    TEXT_KEY(service_vm, "one-fabricmanager", "\\S+", "a libvirt domain name"),
    NUMBER_KEY(service_vm_timeout, "60", 3600),
    PATH_KEY(gpu_map, "/etc/one/onefabric/gpumap"),
    CHOICE_KEY(auto_cordon, "off", "off|on"),
    TEXT_KEY(busbw_floors, "", "([ \t,;]*(\\*|\\w+):\\d{1,5}=\\d{1,5})*[ \t,;]*",
             "a list like H100:8=380 B300:8=700"),
    TEXT_KEY(proof_template, "", ".*", "the id or the name of a VM template"),
    TEXT_KEY(all_reduce_command, "all_reduce_perf", ".+", "a command"),
    COMMAND_KEY(multi_node_command),
    COMMAND_KEY(cordon_command),
    COMMAND_KEY(cordoned_command),
    COMMAND_KEY(drain_command),
    COMMAND_KEY(uncordon_command),
    NUMBER_KEY(drain_timeout, "1200", 604800),
    NUMBER_KEY(remedy_timeout, "1200", 3600),
    NUMBER_KEY(registration_timeout, "120", 3600),
    NUMBER_KEY(proof_timeout, "1800", 2300),
    TEXT_KEY(fabric_nics, "15b3:a2dc 15b3:1023", "([ \t,;]*" PCI_ID_PATTERN ")*[ \t,;]*",
             "a list of PCI ids like 15b3:a2dc"),
    TEXT_KEY(clean_command, "", "|/[^\\s'\"\\\\#]+(\\h+[^\\s'\"\\\\#]+)*",
             "an absolute path and its arguments, without quotes"),
    NUMBER_KEY(clean_timeout, "900", 86400),
    CHOICE_KEY(clean_gpus, "off", "off|on"),
    PATH_KEY(leaf_key, "$ETC/onefabric/leaf_key"),
    PATH_KEY(leaf_known_hosts, "$ETC/onefabric/leaf_known_hosts"),
    NUMBER_KEY(leaf_timeout, "120", 3600),
    TEXT_KEY(vnet_phydev, "", "[\\w.-]{0,15}", "the name of an interface"),
    TEXT_KEY(isolating_vms, "", "[\\d, ]*", "a list of ids of VMs"),
    TEXT_KEY(listen_address, "127.0.0.1", "[[:xdigit:].:]+", "an IP address"),
    NUMBER_KEY(listen_port, "8787", 65535),
    TEXT_KEY(tls_certificate, "", "|/.*", "an absolute path"),
    TEXT_KEY(tls_key, "", "|/.*", "an absolute path"),
    NUMBER_KEY(session_timeout, "28800", 2592000),
    CHOICE_KEY(public_metrics, "off", "off|on"),
    CHOICE_KEY(background_sync, "repair", "repair|report"),
    NUMBER_KEY(sync_interval, "60", 86400),
    NUMBER_KEY(full_read_interval, "1800", 86400),
    CHOICE_KEY(link_watch, "on", "off|on"),
    NUMBER_KEY(link_interval, "120", 86400),
    TEXT_KEY(ethernet_fabric, "ethernet", "[\\w.-]{1,63}", "a name"),
    {0},
};

static struct key_table *
make_tables(struct settings *settings)
{
    GArray *tables = g_array_new(TRUE, FALSE, sizeof(struct key_table));

    g_array_append_vals(tables, &(struct key_table){keys, settings}, 1);
    for (int i = 0; all_settings_sections[i]; i++) {
        const struct settings_section *section = all_settings_sections[i];
        struct key_table table = {section->keys, g_malloc0(section->size)};

        if (section->load) {
            section->load(table.values);
        }
        g_array_append_val(tables, table);
    }
    return (struct key_table *)(void *)g_array_free(tables, FALSE);
}

struct settings *
settings_parse(const char *text, GError **error)
{
    g_autoptr(settings_t) settings = g_new0(struct settings, 1);

    settings->tables = make_tables(settings);
    for (const struct key_table *table = settings->tables; table->keys; table++) {
        if (!keyfile_start(table->keys, table->values, error)) {
            return NULL;
        }
    }
    if (!keyfile_parse(settings->tables, text, error)) {
        return NULL;
    }
    return g_steal_pointer(&settings);
}

const void *
settings_section(const struct settings *settings, const struct settings_section *section)
{
    for (const struct key_table *table = settings->tables; table->keys; table++) {
        if (table->keys == section->keys) {
            return table->values;
        }
    }
    g_error("a plane's settings are missing from the list");
}

const char *
settings_text(const struct settings *settings, const char *key)
{
    return keyfile_text(settings->tables, key);
}

char *
settings_file(void)
{
    const char *named = g_getenv("ONEFABRIC_CONF");

    return named ? g_strdup(named) : location_expand("$ETC/onefabric.conf");
}

bool
settings_text_sets(const char *text, const char *key)
{
    g_autofree char *pattern = g_strdup_printf("(?im)^(\xef\xbb\xbf)?\\h*%s\\h*=", key);

    return text && g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

char *
settings_line(const struct settings *settings, const char *key)
{
    return keyfile_line(settings->tables, key);
}

char *
settings_digest(void)
{
    g_autofree char *path = settings_file();
    g_autofree char *of_setup = NULL;
    g_autofree char *own = NULL;

    g_file_get_contents(SETUP_SETTINGS_FILE, &of_setup, NULL, NULL);
    g_file_get_contents(path, &own, NULL, NULL);

    g_autofree char *both = g_strconcat(of_setup ? of_setup : "", "\n", own, NULL);

    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
}

struct settings *
settings_load(GError **error)
{
    const char *named = g_getenv("ONEFABRIC_CONF");
    g_autofree char *path = settings_file();
    g_autoptr(settings_t) settings = settings_parse("", error);

    if (!settings) {
        return NULL;
    }
    if (g_file_test(SETUP_SETTINGS_FILE, G_FILE_TEST_EXISTS) &&
        !keyfile_load_tables(settings->tables, SETUP_SETTINGS_FILE, false, error)) {
        return NULL;
    }
    if (!keyfile_load_tables(settings->tables, path, named != NULL, error)) {
        return NULL;
    }
    return g_steal_pointer(&settings);
}

int
settings_event_timeout(const struct settings *settings)
{
    /* The attach, its undoing, and the goodbyes. */
    return settings->sync_timeout + settings->leaf_timeout + 3 * settings->connect_timeout + 10;
}

int
settings_device_timeout(const struct settings *settings)
{
    return settings->leaf_timeout;
}

void
settings_free(struct settings *settings)
{
    if (!settings) {
        return;
    }
    for (int i = 0; all_settings_sections[i]; i++) {
        const struct key_table *table = &settings->tables[i + 1];

        if (all_settings_sections[i]->clear) {
            all_settings_sections[i]->clear(table->values);
        }
        keyfile_clear(table->keys, table->values);
        g_free(table->values);
    }
    keyfile_clear(keys, settings);
    g_free(settings->tables);
    g_free(settings);
}
