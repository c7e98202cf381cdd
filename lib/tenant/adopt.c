#include "tenant/adopt.h"

#include "tenant/store.h"
#include "tenant/tenancy.h"

bool
adopt_read_name(const char *option, const char *text, struct attribution *attribution,
                GError **error)
{
    FOR_EACH_PLANE (plane) {
        if (plane->adopter && g_str_equal(plane->adopter->key, option)) {
            return plane->adopter->read_name(text, attribution, error);
        }
    }
    return fail(error, ERROR_USAGE, "no plane has a use for --%s", option);
}

/* Sets *tenancy, which holds the lock, if the adopter needs it. */
static bool
begin(const struct sync *sync, const struct adopter *adopter, struct adoption *adoption,
      struct tenancy **tenancy, GError **error)
{
    *adoption =
        (struct adoption){.settings = sync->settings, .one = sync->one, .store = tenant_store};
    if (!adopter->needs_lock) {
        return true;
    }
    *tenancy = tenancy_open(sync, error);
    if (!*tenancy) {
        return false;
    }
    adoption->hosts = (*tenancy)->hosts;
    adoption->tenants = (*tenancy)->tenants;
    return true;
}

static json_t *
plan_with(const struct sync *sync, const struct adopter *adopter,
          const struct attribution *attribution, GError **error)
{
    g_autoptr(tenancy_t) tenancy = NULL;
    struct adoption adoption;

    if (!begin(sync, adopter, &adoption, &tenancy, error)) {
        return NULL;
    }
    return adopter->plan(&adoption, attribution, error);
}

static bool
has_fabrics(const struct adopter *adopter, const struct settings *settings)
{
    return !adopter->has_fabrics || adopter->has_fabrics(settings);
}

/* A network that the operator has named is the only one to look at. */
static bool
applies(const struct adopter *adopter, const struct settings *settings,
        const struct attribution *attribution)
{
    FOR_EACH_PLANE (plane) {
        if (plane->adopter && plane->adopter->is_named(attribution)) {
            return adopter->is_named(attribution);
        }
    }
    return has_fabrics(adopter, settings);
}

json_t *
adopt_plan_all(const struct sync *sync, const struct attribution *attribution, GError **error)
{
    g_autoptr(json_t) rows = json_array();

    FOR_EACH_PLANE (plane) {
        if (!plane->adopter || !applies(plane->adopter, sync->settings, attribution)) {
            continue;
        }

        g_autoptr(json_t) own = plan_with(sync, plane->adopter, attribution, error);

        if (!own) {
            return NULL;
        }
        json_array_extend(rows, own);
    }
    return g_steal_pointer(&rows);
}

static const struct adopter *
adopter_of(const json_t *row)
{
    FOR_EACH_PLANE (plane) {
        if (plane->adopter && json_object_get(row, plane->adopter->key)) {
            return plane->adopter;
        }
    }
    g_error("a row to adopt is no plane's");
}

bool
adopt_apply_row(const struct sync *sync, const json_t *row, GError **error)
{
    const struct adopter *adopter = adopter_of(row);
    g_autoptr(tenancy_t) tenancy = NULL;
    struct adoption adoption;

    if (!begin(sync, adopter, &adoption, &tenancy, error)) {
        return false;
    }
    return adopter->apply(&adoption, row, error);
}

char *
adopt_describe(const json_t *row)
{
    return adopter_of(row)->describe(row);
}

void
adopt_columns(const struct settings *settings, GPtrArray *columns)
{
    FOR_EACH_PLANE (plane) {
        if (!plane->adopter || !has_fabrics(plane->adopter, settings)) {
            continue;
        }
        for (const char *const *column = plane->adopter->columns; *column; column++) {
            g_ptr_array_add(columns, (char *)*column);
        }
    }
}
