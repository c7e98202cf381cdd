#include "model/request.h"

#include "util/each.h"
#include "util/text.h"

static void
request_free(void *pointer)
{
    struct request *request = pointer;

    g_free(request->mac);
    g_free(request->settings);
    g_free(request);
}

GPtrArray *
requests_new(void)
{
    return g_ptr_array_new_with_free_func(request_free);
}

struct request *
requests_add(GPtrArray *requests, const struct request *request)
{
    struct request *copy = g_memdup2(request, sizeof *request);

    copy->mac = g_strdup(request->mac);
    copy->settings = g_strdup(request->settings);
    g_ptr_array_add(requests, copy);
    return copy;
}

GPtrArray *
requests_copy(const GPtrArray *requests)
{
    GPtrArray *copy = requests_new();

    FOR_EACH (struct request, request, requests) {
        requests_add(copy, request);
    }
    return copy;
}

const struct request *
requests_find(const GPtrArray *requests, pci_address_t address)
{
    FOR_EACH (struct request, request, requests) {
        if (address && request->address == address) {
            return request;
        }
    }
    return NULL;
}

bool
request_fits(const struct request *request, pci_address_t address, struct pci_id id)
{
    struct pci_id wanted = request->id;

    if (request->pinned) {
        return request->address == address;
    }
    return (!wanted.vendor || wanted.vendor == id.vendor) &&
           (!wanted.device || wanted.device == id.device) &&
           (!wanted.class || wanted.class == id.class);
}

int
requests_count_nics(const GPtrArray *requests)
{
    int count = 0;

    FOR_EACH (struct request, request, requests) {
        count += request->id.vendor != VENDOR_NVIDIA;
    }
    return count;
}

bool
requests_have_fixed(const GPtrArray *requests)
{
    FOR_EACH (struct request, request, requests) {
        if (request->fixed) {
            return true;
        }
    }
    return false;
}

char *
requests_text(const GPtrArray *requests)
{
    GString *text = g_string_new(NULL);

    FOR_EACH (struct request, request, requests) {
        text_append_item(text, " ", pci_format(request->address).text);
    }
    return g_string_free(text, FALSE);
}

bool
request_frees_another(const struct request *request, const GPtrArray *requests)
{
    return request->previous != request->address && requests_find(requests, request->previous);
}
