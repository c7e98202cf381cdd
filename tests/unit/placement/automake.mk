check_PROGRAMS += tests/unit/placement/test_placement
tests_unit_placement_test_placement_LDADD = $(TEST_LIBS)

SCHEDULER_TEST_SOURCES = tests/unit/placement/scheduler.c tests/unit/placement/scheduler.h \
	tests/unit/tenant/operator.c tests/unit/tenant/operator.h

check_PROGRAMS += tests/unit/placement/test_first_boot
tests_unit_placement_test_first_boot_SOURCES = tests/unit/placement/test_first_boot.c $(SCHEDULER_TEST_SOURCES)
tests_unit_placement_test_first_boot_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/placement/test_queue
tests_unit_placement_test_queue_SOURCES = tests/unit/placement/test_queue.c $(SCHEDULER_TEST_SOURCES) \
	tests/unit/placement/unfit_links.c tests/unit/placement/unfit_links.h
tests_unit_placement_test_queue_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/placement/test_repinning
tests_unit_placement_test_repinning_SOURCES = tests/unit/placement/test_repinning.c $(SCHEDULER_TEST_SOURCES)
tests_unit_placement_test_repinning_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/placement/test_trays
tests_unit_placement_test_trays_SOURCES = tests/unit/placement/test_trays.c $(SCHEDULER_TEST_SOURCES)
tests_unit_placement_test_trays_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/placement/test_tray_guests
tests_unit_placement_test_tray_guests_SOURCES = tests/unit/placement/test_tray_guests.c $(SCHEDULER_TEST_SOURCES)
tests_unit_placement_test_tray_guests_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/placement/test_rail_planes
tests_unit_placement_test_rail_planes_SOURCES = tests/unit/placement/test_rail_planes.c \
	$(SCHEDULER_TEST_SOURCES) tests/unit/sync/checks.c tests/unit/sync/checks.h
tests_unit_placement_test_rail_planes_LDADD = $(TEST_LIBS)
