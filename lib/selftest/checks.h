/* The steps of the acceptance test.  docs/acceptance.md says what each shows. */
#pragma once

#include "selftest/run.h"

/* It ends with step_pass() or step_skip(), unless it has found a problem. */
typedef void check_fn(struct selftest *test, struct test_step *step);

/* check_lives.c: what changes the cloud. */
check_fn check_tenants, check_attach, check_guests, check_stop, check_cleanup;

/* check_devices.c: what onefabric's own commands read from the devices. */
check_fn check_setup, check_cabling, check_idle, check_links, check_proof, check_nvlink,
    check_parked;

/* check_traffic.c and check_rdma.c: what the guests' packets do. */
check_fn check_routes, check_inside, check_mtu, check_between, check_closed, check_rdma;

check_fn check_cliques;
