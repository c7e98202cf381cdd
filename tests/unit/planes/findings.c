#include "unit/planes/findings.h"

#include <glib/gstdio.h>

void
check_status(enum exit_status status, enum exit_status wanted, const char *file, int line)
{
    if (status != wanted) {
        g_autofree char *json = json_to_line(last.json);

        print_error("status %d: %s%.2000s\n", status, last.complaints->str, json ? json : "");
        _fail(file, line);
    }
}

int
transaction_setup(void **state G_GNUC_UNUSED)
{
    cloud_start();
    for (int i = 0; i < CLOUD_HOSTS; i++) {
        fake_set(cloud.hosts[i]->base.template, "ONEFABRIC_PARTITION", NULL);
    }
    return 0;
}

const char *
refusal(int uid, const char *devices)
{
    struct fake_vm *vm = cloud_vm(uid, devices);
    g_autoptr(GString) text = g_string_new(NULL);

    assert_false(cloud_boot(vm, 0));
    FOR_EACH (struct finding, finding, cloud.report) {
        if (finding->detail) {
            g_string_append_printf(text, "%s: %s\n", finding->device, finding->detail);
        }
    }
    fake_vm_put(vm, NULL, "DONE");
    return g_intern_string(text->str);
}

const char *
verdict_of(const char *device)
{
    return json_text_at(last_row("findings", "device", device), "verdict");
}

const char *
detail_of(const char *device)
{
    return json_text_at(last_row("findings", "device", device), "detail");
}

const char *
write_private_file(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(cloud.directory, name, NULL);

    g_unlink(path);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return g_intern_string(path);
}

void
import_servers(const char *sheet)
{
    last.input = sheet;
    assert_runs("wiring import - --bare-metal");
    FOR_EACH (struct fake_object, host, fake_oned.pools[FAKE_HOST]) {
        if (host->id >= CLOUD_HOSTS) {
            assert_runs("mode enforce --host %d", host->id);
        }
    }
}

int
add_user(const char *name)
{
    return fake_user_add(name, "secret", FAKE_USERS_GID)->base.id;
}
