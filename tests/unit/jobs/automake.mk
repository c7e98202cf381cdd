JOBS_TEST_SOURCES = tests/unit/jobs/runner.c tests/unit/jobs/runner.h

check_PROGRAMS += tests/unit/jobs/test_operating
tests_unit_jobs_test_operating_SOURCES = tests/unit/jobs/test_operating.c $(JOBS_TEST_SOURCES) \
	tests/unit/jobs/host_shell.c tests/unit/jobs/host_shell.h
tests_unit_jobs_test_operating_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/jobs/test_site
tests_unit_jobs_test_site_SOURCES = tests/unit/jobs/test_site.c $(JOBS_TEST_SOURCES)
tests_unit_jobs_test_site_LDADD = $(TEST_LIBS)

JOBS_CASE_SOURCES = $(JOBS_TEST_SOURCES) tests/unit/jobs/steps.c tests/unit/jobs/steps.h

check_PROGRAMS += tests/unit/jobs/test_host_cases
tests_unit_jobs_test_host_cases_SOURCES = tests/unit/jobs/test_host_cases.c $(JOBS_CASE_SOURCES)
tests_unit_jobs_test_host_cases_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/jobs/test_tenant_cases
tests_unit_jobs_test_tenant_cases_SOURCES = tests/unit/jobs/test_tenant_cases.c $(JOBS_CASE_SOURCES)
tests_unit_jobs_test_tenant_cases_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/jobs/test_evidence
tests_unit_jobs_test_evidence_SOURCES = tests/unit/jobs/test_evidence.c $(JOBS_TEST_SOURCES)
tests_unit_jobs_test_evidence_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/jobs/test_links
tests_unit_jobs_test_links_SOURCES = tests/unit/jobs/test_links.c $(JOBS_CASE_SOURCES)
tests_unit_jobs_test_links_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/jobs/test_refusals
tests_unit_jobs_test_refusals_SOURCES = tests/unit/jobs/test_refusals.c $(JOBS_TEST_SOURCES)
tests_unit_jobs_test_refusals_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/jobs/test_wiring_changes
tests_unit_jobs_test_wiring_changes_SOURCES = tests/unit/jobs/test_wiring_changes.c $(JOBS_CASE_SOURCES)
tests_unit_jobs_test_wiring_changes_LDADD = $(TEST_LIBS)
tests_unit_jobs_test_wiring_changes_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=g_ascii_strcasecmp

check_PROGRAMS += tests/unit/jobs/test_clock
tests_unit_jobs_test_clock_SOURCES = tests/unit/jobs/test_clock.c $(JOBS_CASE_SOURCES)
tests_unit_jobs_test_clock_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/unit/jobs/test_cleaning
tests_unit_jobs_test_cleaning_SOURCES = tests/unit/jobs/test_cleaning.c $(JOBS_CASE_SOURCES)
tests_unit_jobs_test_cleaning_LDADD = $(TEST_LIBS)
