check_PROGRAMS += tests/unit/planes/test_ethernet
tests_unit_planes_test_ethernet_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_infiniband
tests_unit_planes_test_infiniband_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_nvswitch
tests_unit_planes_test_nvswitch_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_partition_plan
tests_unit_planes_test_partition_plan_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_routes
tests_unit_planes_test_routes_LDADD = $(TEST_LIBS)
