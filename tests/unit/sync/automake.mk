check_PROGRAMS += tests/unit/sync/test_hooks tests/unit/sync/test_rounds tests/unit/sync/test_whole_hosts
SYNC_CHECKS = tests/unit/sync/checks.c tests/unit/sync/checks.h
tests_unit_sync_test_hooks_SOURCES = tests/unit/sync/test_hooks.c $(SYNC_CHECKS)
tests_unit_sync_test_hooks_LDADD = $(TEST_LIBS)
tests_unit_sync_test_rounds_SOURCES = tests/unit/sync/test_rounds.c $(SYNC_CHECKS)
tests_unit_sync_test_rounds_LDADD = $(TEST_LIBS)
tests_unit_sync_test_whole_hosts_SOURCES = tests/unit/sync/test_whole_hosts.c $(SYNC_CHECKS)
tests_unit_sync_test_whole_hosts_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/sync/test_life_cycles tests/unit/sync/test_orders
SYNC_CASES_SOURCES = tests/unit/sync/checks.c tests/unit/sync/checks.h \
	tests/unit/jobs/runner.c tests/unit/jobs/runner.h
tests_unit_sync_test_life_cycles_SOURCES = tests/unit/sync/test_life_cycles.c $(SYNC_CASES_SOURCES)
tests_unit_sync_test_life_cycles_LDADD = $(TEST_LIBS)
tests_unit_sync_test_orders_SOURCES = tests/unit/sync/test_orders.c $(SYNC_CASES_SOURCES)
tests_unit_sync_test_orders_LDADD = cli/libcommand.a $(TEST_LIBS)

check_PROGRAMS += tests/unit/sync/test_ahead tests/unit/sync/test_stuck
tests_unit_sync_test_ahead_SOURCES = tests/unit/sync/test_ahead.c $(SYNC_CHECKS)
tests_unit_sync_test_ahead_LDADD = $(TEST_LIBS)
tests_unit_sync_test_stuck_SOURCES = tests/unit/sync/test_stuck.c \
	tests/unit/sync/timing.c tests/unit/sync/timing.h $(SYNC_CHECKS)
tests_unit_sync_test_stuck_LDADD = $(TEST_LIBS)
