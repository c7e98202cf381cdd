/* One line of 'ip -oneline route show' or 'ip -oneline nexthop show'.  No I/O. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* 'ip -oneline' puts a backslash where a line would have ended. */
#define IP_SPACES " \t\\"

struct route_hop {
    const char *device;
    int vni;
    bool has_gateway;
    bool onlink;
    bool is_dead; /* A lookup may pass over it. */
};

/* A route, or a next hop object that routes name by its id. */
struct route_line {
    const char *table;
    const char *nexthop_id;
    char *group; /* "5/6,2": the ids of other objects, each perhaps with a weight. */
    GArray *hops;
    bool is_selective; /* Only for packets from some addresses, or of one type of service. */
    bool unwraps;      /* Into a table or a link of its choice, as SRv6's End.DT6 and End.DX4 do. */
};

/* Reads the words that strtok_r() has left in *rest, and borrows from them. */
void route_line_read(struct route_line *line, char **rest);

/* struct route_line by id, each with the hops of its group.  It borrows from 'text'. */
GHashTable *route_lines_read_nexthops(char *text, GError **error);
