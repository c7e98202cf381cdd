#include "model/want.h"

#include "util/each.h"

bool
want_is_ready(const struct want *want)
{
    if (want->withheld) {
        return want->settled || want->vouched;
    }
    return want->intent == INTENT_ATTACH && want->settled;
}

struct want *
desired_find(const GPtrArray *wants, pci_address_t address)
{
    FOR_EACH (struct want, want, wants) {
        if (want->address == address) {
            return want;
        }
    }
    return NULL;
}

char *
want_true_value(const struct want *want, const struct vm_claim *claim, bool *is_private)
{
    *is_private = false;
    if (g_str_equal(claim->name, SELECTOR_ATTRIBUTE)) {
        return g_strdup_printf("%d", want->selector);
    }
    if (!claim->on_device || claim->address != want->address) {
        return NULL;
    }

    const char *value = wire_value(want->wire, claim->name);

    *is_private = value && g_strcmp0(value, want->wire->switch_name) == 0;
    return g_strdup(value);
}
