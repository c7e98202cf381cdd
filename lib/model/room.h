/* CPU and memory, in oned's units. */
#pragma once

#include <stdbool.h>

struct room {
    double cpu;    /* 100 for each CPU. */
    double memory; /* KiB */
};

static inline struct room
room_minus(struct room a, struct room b)
{
    return (struct room){a.cpu - b.cpu, a.memory - b.memory};
}

static inline struct room
room_plus(struct room a, struct room b)
{
    return (struct room){a.cpu + b.cpu, a.memory + b.memory};
}

/* oned cuts a VM's CPU to a whole number.  What asks for nothing fits even an overbooked host. */
static inline bool
room_holds(struct room room, struct room size)
{
    return (size.cpu <= 0 || size.cpu < room.cpu + 1) &&
           (size.memory <= 0 || size.memory <= room.memory);
}
