#include "plans.h"

struct pod *
plan_of(const char *format, ...)
{
    g_autoptr(GError) error = NULL;
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);

    struct pod *pod = pod_from_text(text, &error);

    if (!pod) {
        print_error("%s", text);
        assert_string_equal(error->message, "");
    }
    return pod;
}

const struct pod_switch *
switch_named(const struct pod *pod, const char *name)
{
    FOR_EACH (struct pod_switch, device, pod->switches) {
        if (g_str_equal(device->name, name)) {
            return device;
        }
    }
    assert_string_equal(name, "");
    return NULL;
}

int
main(void)
{
    int failed = run_design_tests();

    failed += run_property_tests();
    failed += run_script_tests();
    failed += run_command_tests();
    return failed;
}
