check_PROGRAMS += tests/unit/pod/test_pod_plan
tests_unit_pod_test_pod_plan_SOURCES = tests/unit/pod/test_pod_plan.c tests/unit/pod/plans.h \
	tests/unit/pod/command.c tests/unit/pod/design.c tests/unit/pod/properties.c tests/unit/pod/scripts.c \
	tests/unit/jobs/runner.c tests/unit/jobs/runner.h tests/unit/jobs/steps.c tests/unit/jobs/steps.h
tests_unit_pod_test_pod_plan_LDADD = $(TEST_LIBS)
