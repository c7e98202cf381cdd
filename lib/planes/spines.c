#include "planes/spines.h"

#include "model/wiring.h"
#include "pod/build.h"
#include "util/each.h"
#include "util/file.h"
#include "util/text.h"

char *
plan_file_of(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? g_build_filename(path, POD_CONF_NAME, NULL)
                                                 : g_strdup(path);
}

static void
add_once(GPtrArray *spines, const char *address)
{
    if (!g_ptr_array_find_with_equal_func(spines, address, g_str_equal, NULL)) {
        g_ptr_array_add(spines, g_strdup(address));
    }
}

static bool
add_planned(GPtrArray *spines, const char *item, GError **error)
{
    g_autofree char *path = plan_file_of(item);
    g_autofree char *text = file_read_argument(path, POD_CONF_MAX_BYTES, error);
    g_autoptr(pod_t) plan = text ? pod_from_text(text, error) : NULL;

    if (!plan) {
        return false;
    }
    FOR_EACH (struct pod_switch, device, plan->switches) {
        if (device->role != POD_LEAF) {
            add_once(spines, ip_format(device->management).text);
        }
    }
    return true;
}

static bool
add_item(GPtrArray *spines, const char *item, GError **error)
{
    if (g_path_is_absolute(item)) {
        return add_planned(spines, item, error);
    }

    g_autofree char *address = wiring_canonical_leaf(item);

    if (!address) {
        error_set(error, ERROR_USAGE, "it is neither an IP address nor an absolute path");
        return false;
    }
    add_once(spines, address);
    return true;
}

GPtrArray *
spines_list(const struct settings *settings, GError **error)
{
    g_auto(GStrv) items = text_split_list(settings_text(settings, SPINES_KEY));
    g_autoptr(GString) problems = g_string_new(NULL);
    GPtrArray *spines = g_ptr_array_new_with_free_func(g_free);

    for (char **item = items; *item; item++) {
        g_autoptr(GError) cause = NULL;

        if (!add_item(spines, *item, &cause)) {
            g_string_append_printf(problems, "'%.200s': %s; ", *item, cause->message);
        }
    }
    if (problems->len) {
        error_set(error, ERROR_USAGE, "%scorrect the key '" SPINES_KEY "' in onefabric.conf",
                  problems->str);
    }
    return spines;
}
