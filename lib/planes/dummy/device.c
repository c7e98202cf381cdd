#include "planes/dummy/device.h"

static int channels[DUMMY_PORTS];
static int is_away;

bool
dummy_ping(GError **error)
{
    if (g_atomic_int_get(&is_away)) {
        return fail(error, ERROR_UNKNOWN, "the dummy switch does not answer");
    }
    return true;
}

bool
dummy_read(int port, int *channel, GError **error)
{
    if (!dummy_ping(error)) {
        return false;
    }
    *channel = g_atomic_int_get(&channels[port]);
    return true;
}

bool
dummy_write(int port, int channel, GError **error)
{
    if (!dummy_ping(error)) {
        return false;
    }
    g_atomic_int_set(&channels[port], channel);
    return true;
}

void
dummy_reset(void)
{
    for (int port = 0; port < DUMMY_PORTS; port++) {
        g_atomic_int_set(&channels[port], 0);
    }
    dummy_set_away(false);
}

void
dummy_set_away(bool away)
{
    g_atomic_int_set(&is_away, away);
}
