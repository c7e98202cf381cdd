#include "planes/link_settings.h"

#include "planes/list.h"

struct link_config {
    int link_window;
    int link_flaps;
    int link_errors;
    int link_drops;
    int link_hold;
    char *spines;
};

#define KEYS_OF struct link_config

static const struct key keys[] = {
    NUMBER_KEY(link_window, "3600", 604800),
    NUMBER_KEY(link_flaps, "5", 1000000000),
    NUMBER_KEY(link_errors, "10", 1000000000),
    NUMBER_KEY(link_drops, "100", 1000000000),
    NUMBER_KEY(link_hold, "3600", 604800),
    TEXT_KEY(spines, "", ".*", "addresses and paths of plans"),
    {0},
};

const struct settings_section link_settings = {.keys = keys, .size = sizeof(struct link_config)};

struct link_limits
link_limits_of(const struct settings *settings)
{
    const struct link_config *config = settings_section(settings, &link_settings);

    return (struct link_limits){config->link_window,
                                {[LINK_FLAPS] = config->link_flaps,
                                 [LINK_ERRORS] = config->link_errors,
                                 [LINK_DROPS] = config->link_drops}};
}

int
link_hold_of(const struct settings *settings)
{
    const struct link_config *config = settings_section(settings, &link_settings);

    return config->link_hold;
}
