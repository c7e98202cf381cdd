/* The parts of test_server.  Each returns how many of its tests failed. */
#pragma once

int run_access_tests(void);
int run_background_tests(void);
int run_evidence_tests(void);
int run_fabric_tests(void);
int run_link_tests(void);
int run_ones_tests(void);
int run_operation_tests(void);
int run_route_tests(void);
