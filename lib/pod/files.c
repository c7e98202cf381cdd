#include "pod/files.h"

#include "pod/conf.h"
#include "pod/script.h"
#include "pod/sheets.h"
#include "pod/topology.h"
#include "util/each.h"
#include "util/table.h"

static void
free_file(void *data)
{
    struct pod_file *file = data;

    g_free(file->name);
    g_free(file->text);
    g_free(file);
}

/* Takes 'text'. */
static void
add_file(GPtrArray *files, const char *name, char *text)
{
    struct pod_file *file = g_new(struct pod_file, 1);

    file->name = g_strdup(name);
    file->text = text;
    g_ptr_array_add(files, file);
}

GPtrArray *
pod_files(const struct pod *pod, const char *conf_text)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(free_file);
    g_autoptr(json_t) switches = pod_switch_rows(pod);

    add_file(files, POD_CONF_NAME, g_strdup(conf_text));
    add_file(files, "cabling.csv", pod_cabling_csv(pod));
    add_file(files, "cables.csv", pod_cables_csv(pod));
    add_file(files, "switches.csv", table_to_csv(switches, pod_switch_columns));
    add_file(files, "topology.dot", pod_topology_dot(pod));
    add_file(files, "air.json", pod_air_json(pod));
    FOR_EACH (struct pod_switch, device, pod->switches) {
        g_autofree char *name = g_strconcat(POD_SCRIPTS "/", device->name, ".sh", NULL);

        add_file(files, name, pod_script(pod, device));
    }
    return files;
}
