/* What the tests of a pod's plan share. */
#pragma once

#include "unit/support.h"

#include "pod/build.h"

/* Two hosts on two leaves of different schemas, with one spine. */
#define SMALL_POD                                                                                  \
    "hosts = gpu[01-02]\nhosts_per_unit = 2\nrails_per_leaf = 4\nport_order = rail\nspines = 1\nlinks = 1\n"
#define SMALL_SWITCHES                                                                             \
    "[leaf-su00-r0]\nname = leaf01\nmanagement = 192.0.2.21\n"                                     \
    "[leaf-su00-r1]\nname = leaf02\nmanagement = 192.0.2.22\nrelease = 5.9.2\n"

/* From the text of a pod.conf.  Fails the test if that is refused. */
struct pod *plan_of(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Fails the test if there is none. */
const struct pod_switch *switch_named(const struct pod *pod, const char *name);

int run_command_tests(void);
int run_design_tests(void);
int run_property_tests(void);
int run_script_tests(void);
