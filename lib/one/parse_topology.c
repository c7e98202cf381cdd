#include "one/parse.h"

#include "util/text.h"

#define THREAD_FREE (-1)
#define THREAD_RESERVED (-2)

/* CPUS is as "0:-1,16:7": each thread with its VM, or with one of the two marks. */
static void
add_core(struct host_socket *socket, const xmlNode *core)
{
    g_autofree char *text = xml_text(core, "CPUS");
    g_auto(GStrv) threads = g_strsplit(text ? text : "", ",", -1);
    int free_threads = xml_int(core, "FREE", 0);
    int usable = 0;
    int used = 0;

    for (char **thread = threads; *thread; thread++) {
        const char *colon = strchr(*thread, ':');
        gint64 holder = colon ? g_ascii_strtoll(colon + 1, NULL, 10) : THREAD_RESERVED;

        usable += holder != THREAD_RESERVED;
        used += holder > THREAD_FREE;
    }
    socket->total.cores += usable > 0;
    socket->total.threads += usable;
    socket->free.cores += usable > 0 && used == 0;
    socket->free.threads += CLAMP(free_threads, 0, G_MAXINT16);
}

void
one_parse_sockets(const xmlNode *host, struct host_socket *sockets)
{
    XML_FOR_EACH (node, host, "HOST_SHARE/NUMA_NODES/NODE") {
        int id = xml_int(node, "NODE_ID", -1);

        if (id < 0 || id >= SOCKETS_MAX) {
            continue;
        }
        XML_FOR_EACH (core, node, "CORE") {
            add_core(&sockets[id], core);
        }
        sockets[id].total.memory = xml_number(node, "MEMORY/TOTAL");
        sockets[id].free.memory = sockets[id].total.memory - xml_number(node, "MEMORY/USAGE");
    }
}

struct vm_topology
one_parse_topology(const xmlNode *template)
{
    const xmlNode *first = xml_find(template, "NUMA_NODE");
    g_autofree char *policy = xml_text(template, "TOPOLOGY/PIN_POLICY");

    if (!first) {
        return (struct vm_topology){0};
    }

    int cpus = xml_int(first, "TOTAL_CPUS", 0);
    struct vm_topology topology = {
        .pins_cpus = text_matches("(?i)core|thread|shared", policy),
        .whole_cores = text_matches("(?i)core", policy),
        .cpus = CLAMP(cpus, 0, G_MAXINT16),
        .memory = xml_number(first, "MEMORY"),
        .placed_on = xml_int(first, "NODE_ID", -1),
        .affinity = xml_int(template, "TOPOLOGY/NODE_AFFINITY", -1),
    };

    /* A node without CPUs has no PCI ports either. */
    XML_FOR_EACH (node, template, "NUMA_NODE") {
        topology.sockets += xml_int(node, "TOTAL_CPUS", 0) > 0;
    }
    return topology;
}
