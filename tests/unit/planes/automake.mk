check_PROGRAMS += tests/unit/planes/test_guest_routes
tests_unit_planes_test_guest_routes_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_ethernet
tests_unit_planes_test_ethernet_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_infiniband
tests_unit_planes_test_infiniband_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_known
tests_unit_planes_test_known_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_manager
tests_unit_planes_test_manager_SOURCES = tests/unit/planes/test_manager.c \
	tests/unit/planes/appliance.c tests/unit/planes/appliance.h
tests_unit_planes_test_manager_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_nmxc
tests_unit_planes_test_nmxc_SOURCES = tests/unit/planes/test_nmxc.c $(REPLAY_FILES)
tests_unit_planes_test_nmxc_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_nvswitch
tests_unit_planes_test_nvswitch_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_partition_plan
tests_unit_planes_test_partition_plan_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_routes
tests_unit_planes_test_routes_LDADD = $(TEST_LIBS)

TRANSACTION_TEST_SOURCES = tests/unit/planes/findings.c tests/unit/planes/findings.h $(JOBS_TEST_SOURCES)

check_PROGRAMS += tests/unit/planes/test_board_transactions
tests_unit_planes_test_board_transactions_SOURCES = tests/unit/planes/test_board_transactions.c \
	$(TRANSACTION_TEST_SOURCES)
tests_unit_planes_test_board_transactions_LDADD = $(TEST_LIBS)

FABRIC_TEST_SOURCES = tests/unit/planes/fabric_scene.c tests/unit/planes/fabric_scene.h $(TRANSACTION_TEST_SOURCES)

check_PROGRAMS += tests/unit/planes/test_fabric_pair
tests_unit_planes_test_fabric_pair_SOURCES = tests/unit/planes/test_fabric_pair.c $(FABRIC_TEST_SOURCES)
tests_unit_planes_test_fabric_pair_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_fabric_settings
tests_unit_planes_test_fabric_settings_SOURCES = tests/unit/planes/test_fabric_settings.c $(FABRIC_TEST_SOURCES)
tests_unit_planes_test_fabric_settings_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_fabric_transactions
tests_unit_planes_test_fabric_transactions_SOURCES = tests/unit/planes/test_fabric_transactions.c \
	$(FABRIC_TEST_SOURCES)
tests_unit_planes_test_fabric_transactions_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_leaf_quirks
tests_unit_planes_test_leaf_quirks_SOURCES = tests/unit/planes/test_leaf_quirks.c $(TRANSACTION_TEST_SOURCES)
tests_unit_planes_test_leaf_quirks_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_leaf_transactions
tests_unit_planes_test_leaf_transactions_SOURCES = tests/unit/planes/test_leaf_transactions.c \
	$(TRANSACTION_TEST_SOURCES)
tests_unit_planes_test_leaf_transactions_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_ipv6_rails
tests_unit_planes_test_ipv6_rails_SOURCES = tests/unit/planes/test_ipv6_rails.c $(TRANSACTION_TEST_SOURCES)
tests_unit_planes_test_ipv6_rails_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_logins
tests_unit_planes_test_logins_SOURCES = tests/unit/planes/test_logins.c $(TRANSACTION_TEST_SOURCES)
tests_unit_planes_test_logins_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_site_files
tests_unit_planes_test_site_files_LDADD = $(TEST_LIBS)

RACK_TEST_SOURCES = $(TRANSACTION_TEST_SOURCES) tests/unit/planes/rack_scene.c tests/unit/planes/rack_scene.h

check_PROGRAMS += tests/unit/planes/test_rack_transactions
tests_unit_planes_test_rack_transactions_SOURCES = tests/unit/planes/test_rack_transactions.c $(RACK_TEST_SOURCES)
tests_unit_planes_test_rack_transactions_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_rack_commands
tests_unit_planes_test_rack_commands_SOURCES = tests/unit/planes/test_rack_commands.c $(RACK_TEST_SOURCES)
tests_unit_planes_test_rack_commands_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_b200
tests_unit_planes_test_b200_SOURCES = tests/unit/planes/test_b200.c $(TRANSACTION_TEST_SOURCES)
tests_unit_planes_test_b200_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/planes/test_pod_check
tests_unit_planes_test_pod_check_SOURCES = tests/unit/planes/test_pod_check.c $(TRANSACTION_TEST_SOURCES)
tests_unit_planes_test_pod_check_LDADD = cli/libcommand.a $(TEST_LIBS)
