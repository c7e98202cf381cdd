/* The cloud and the demand that the placement benchmarks share. */
#pragma once

#include "placement/offer.h"
#include "util/json.h"

#define HOSTS 32
#define GPUS 8
#define LOAD 0.9

#define RACKS 8
#define TRAYS 18 /* In a rack. */
#define RACK_OF(host_id) ((host_id) / TRAYS)

extern const struct pci_id h100;

/* GPU N of a host has the address N + 1, and is bit N of a set. */
struct host *h100_host(int id);
bool is_partition(unsigned gpus);

double exponential(GRand *random, double mean);

/* How many GPUs a VM without a job asks for. */
int draw_size(GRand *random);
double mean_size(void);

/* Adds to the value of the figure NAME + SUFFIX. */
void add_figure(json_t *figures, const char *name, const char *suffix, double amount);
