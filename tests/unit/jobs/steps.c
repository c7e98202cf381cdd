#include "unit/jobs/steps.h"

void
check_success(enum exit_status status, const char *file, int line)
{
    if (status != STATUS_OK) {
        print_error("%s", last.complaints->str);
    }
    _assert_int_equal(status, STATUS_OK, file, line);
}

const char *
finding_text(const char *device, const char *key)
{
    const char *text = json_text_at(last_row("findings", "device", device), key);

    return text ? text : "";
}

static const char *
hook_details(void)
{
    g_autoptr(GString) text = g_string_new(NULL);

    FOR_EACH (struct finding, finding, cloud.report) {
        if (finding->detail) {
            g_string_append_printf(text, "%s: %s\n", finding->device ? finding->device : "",
                                   finding->detail);
        }
    }
    return g_intern_string(text->str);
}

const char *
refusal(int uid, const char *devices)
{
    struct fake_vm *vm = cloud_vm(uid, devices);

    assert_false(cloud_boot(vm, 0));
    fake_vm_put(vm, NULL, "DONE");
    return hook_details();
}

int
add_user(const char *name)
{
    return fake_user_add(name, "secret", fake_add(FAKE_GROUP, name, "")->id)->base.id;
}

enum exit_status
import_sheet(const char *sheet, const char *options)
{
    last.input = sheet;
    return run("wiring import - %s", options);
}

const char *
export_sheet(void)
{
    assert_runs("wiring export");
    return last_csv();
}
