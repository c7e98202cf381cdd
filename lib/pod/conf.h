/* pod.conf: what the operator has said about a pod, as text. */
#pragma once

#include "util/error.h"

#define POD_CONF_NAME "pod.conf"
#define POD_CONF_MAX_BYTES (1 << 20)

/* KEY(key, option, placeholder, example, help) for each key. */
#define POD_KEYS(KEY)                                                                              \
    KEY(hosts, "hosts", "NAMES", "'gpu[001-064]'",                                                 \
        "The hosts, in the order of their slots; - is an empty slot")                              \
    KEY(final_hosts, "final-hosts", "N", "256", "How many hosts the pod will have in the end")     \
    KEY(tiers, "tiers", "2|3", "3", "Tiers of switches")                                           \
    KEY(planes, "planes", "1|2|4", "2", "Planes, each with one function of every NIC (swplb)")     \
    KEY(rails, "rails", "N", "4", "NICs in a host")                                                \
    KEY(pci, "pci", "ADDRESSES", "18:00.0,40:00.0", "The PCI address of each NIC, ascending")      \
    KEY(interfaces, "interfaces", "NAMES", "'eth_r[0-7]_p[0-1]'",                                  \
        "A host's interfaces, by rail and then by plane")                                          \
    KEY(hosts_per_unit, "hosts-per-unit", "N", "16", "Hosts that share their leaves")              \
    KEY(rails_per_leaf, "rails-per-leaf", "N", "4", "Rails of a unit on one leaf")                 \
    KEY(port_order, "port-order", "host|rail", "rail",                                             \
        "Whether a host's or a rail's ports are neighbours on a leaf")                             \
    KEY(spines, "spines", "N", "2", "Spines that a leaf is cabled to")                             \
    KEY(links, "links", "N", "4", "Cables from a leaf to each of those")                           \
    KEY(units_per_pod, "units-per-pod", "N", "8", "With 3 tiers: units that share their spines")   \
    KEY(super_spines, "super-spines", "N", "4",                                                    \
        "With 3 tiers: super-spines that a spine is cabled to")                                    \
    KEY(super_links, "super-links", "N", "8",                                                      \
        "With 3 tiers: cables from a spine to each of those")                                      \
    KEY(cages, "cages", "N", "32", "Cages of a switch")                                            \
    KEY(breakout, "breakout", "1|2|4", "4", "Ports that a cage is split into")                     \
    KEY(rail_range, "rail-range", "PREFIX", "100.64.0.0/12",                                       \
        "Where the NICs' addresses come from")                                                     \
    KEY(management, "management", "FIRST/LENGTH", "10.1.0.11/24",                                  \
        "The switches' addresses for SSH")                                                         \
    KEY(leaf_loopbacks, "leaf-loopbacks", "FIRST/LENGTH", "10.2.0.1/24",                           \
        "The leaves' loopback addresses")                                                          \
    KEY(spine_loopbacks, "spine-loopbacks", "FIRST/LENGTH", "10.2.1.1/24",                         \
        "The spines' loopback addresses")                                                          \
    KEY(super_spine_loopbacks, "super-spine-loopbacks", "FIRST/LENGTH", "10.2.2.1/24",             \
        "The super-spines' loopback addresses")                                                    \
    KEY(leaf_asn, "leaf-asn", "ASN", "65101", "The first leaf's AS number")                        \
    KEY(spine_asn, "spine-asn", "ASN", "65000", "The spines' AS number; with 3 tiers, the first")  \
    KEY(super_spine_asn, "super-spine-asn", "ASN", "64999", "The super-spines' AS number")         \
    KEY(release, "release", "RELEASE", "5.14.0", "The switches' release of Cumulus Linux")         \
    KEY(mtu, "mtu", "BYTES", "9216", "The MTU of the switches' ports")                             \
    KEY(adaptive_routing, "adaptive-routing", "yes|no", "no",                                      \
        "Say no for switches before Spectrum-4")                                                   \
    KEY(user, "user", "NAME", "fabric", "onefabric's account on the switches")                     \
    KEY(public_key, "public-key", "KEY", "'ssh-ed25519 AAAAC3Nza'", "That account's public key")

#define POD_KEY_MEMBER(key, ...) char *key;

/* NULL or an empty text asks for the default. */
struct pod_values {
    POD_KEYS(POD_KEY_MEMBER)
    char *ipv6; /* Its option is a flag. */
};

/* The section of one switch.  An empty text asks for the default. */
struct pod_section {
    char *place;
    char *name;
    char *management;
    char *release;
};

struct pod_conf {
    struct pod_values values;
    GPtrArray *sections; /* struct pod_section */
};
typedef struct pod_conf pod_conf_t;

/* Checks the form and the names of the keys; pod_build() checks the values.  ERROR_USAGE. */
struct pod_conf *pod_conf_parse(const char *text, GError **error);

void pod_conf_free(struct pod_conf *conf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pod_conf_t, pod_conf_free)

/* Takes over a copy of each value that is not NULL.  Returns whether any has changed. */
bool pod_conf_override(struct pod_conf *conf, const struct pod_values *values);

/* The file, for a 'conf' that pod_build() has accepted. */
char *pod_conf_format(const struct pod_conf *conf);
