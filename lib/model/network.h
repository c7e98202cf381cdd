/* A kind of network that a tenant can have, and the numbers that it gets for it.  A plane defines
 * these; 'tenant create --planes' lists them by name. */
#pragma once

#include "model/host.h"
#include "model/tenant.h"

#define NETWORK_MAX_NUMBERS 2
#define NETWORK_MAX_OPTIONS 5

struct settings;

/* A number that is drawn from a pool. */
struct network_number {
    const struct tenant_field *field;
    const char *column;     /* In 'tenant list', and a key that the network's 'to_json' sets. */
    const char *label;      /* For people: "VNI". */
    const char *space;      /* Numbers of one space never repeat, whichever pool they are from. */
    const char *pool_key;   /* The setting, for messages and metrics. */
    const char *pool_title; /* For people: "VNIs of VRFs". */
    int max;

    /* "FIRST-LAST", or empty. */
    const char *(*pool)(const struct settings *);
};

/* What an operator can choose for a tenant's network, as an option of 'tenant create'. */
struct network_option {
    const char *name;
    const struct tenant_field *field;
    bool (*parse)(const char *text, int *value, GError **);
};

/* Numbers by their space. */
struct number_sets;

struct number_sets *number_sets_new(void);
void number_sets_free(struct number_sets *sets);
typedef struct number_sets number_sets_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(number_sets_t, number_sets_free)

/* The table whose keys are that space's numbers, as GINT_TO_POINTER() makes them. */
GHashTable *number_set(struct number_sets *sets, const char *space);

/* No function here does I/O. */
struct network_kind {
    const char *name;
    const char *short_name;
    const char *title; /* For people. */
    int order; /* Lists of networks ascend by this.  The first is the default of an empty site. */

    /* A tenant has the network if the first is not 0.  That one may be NUMBER_PENDING. */
    struct network_number numbers[NETWORK_MAX_NUMBERS];

    struct network_option options[NETWORK_MAX_OPTIONS];
    const char *options_refusal; /* For a tenant that is given one without the network. */

    /* Readers of the first format of a tenant's document know this network. */
    bool in_first_format;

    /* 'tenant list' has its columns only if some tenant has it, so that other sites' CSV stays. */
    bool is_listed_only_in_use;

    /* Whether new tenants get it unless the operator names others.  'hosts' may be NULL. */
    bool (*is_offered)(const struct settings *, const GPtrArray *hosts);

    /* Optional.  Fails if no tenant can be given it here. */
    bool (*check_available)(const struct settings *, GError **);

    /* Optional.  Sets what the operator has not chosen, for a tenant that is new to the network. */
    void (*set_defaults)(struct tenant *, const struct settings *);

    /* Reads its part of a tenant's document, which may be absent.  False if that is damaged. */
    bool (*read)(struct tenant *, const struct attributes *);

    /* Appends lines NAME="VALUE" for 'read'.  It is called for every tenant. */
    void (*write)(const struct tenant *, GString *);

    /* Sets the same keys for every tenant, to null for one without the network. */
    void (*to_json)(const struct tenant *, json_t *);

    /* "VNI 100000".  Only for a tenant that has the network. */
    char *(*describe)(const struct tenant *);

    /* Optional.  Adds the numbers that a vNet keeps from tenants. */
    void (*add_vnet_numbers)(const struct vnet *, struct number_sets *used);

    /* What the devices still have of the tenant's network, by its plane's 'used_numbers', in words
     * that follow "its"; or NULL. */
    const char *(*find_leftover)(const struct tenant *, struct number_sets *used);
};

/* The first of the network's numbers: 0 if the tenant has no such network, or NUMBER_PENDING. */
int tenant_number(const struct tenant *tenant, const struct network_kind *network);

/* The same for the network that this port would join. */
int tenant_number_on(const struct tenant *tenant, const struct wire *wire);

/* Runs with 'number' pointing at each of a network's numbers. */
#define FOR_EACH_NUMBER(number, network)                                                           \
    for (const struct network_number *number = (network)->numbers;                                 \
         number < (network)->numbers + NETWORK_MAX_NUMBERS && number->field; number++)

/* For 'to_json'. */
static inline json_t *
number_or_null(int number)
{
    return number ? json_integer(number) : json_null();
}
