include tests/replay/automake.mk

if HAVE_CMOCKA
check_PROGRAMS =
check_LIBRARIES = tests/unit/libsupport.a
tests_unit_libsupport_a_SOURCES = tests/unit/support.c tests/unit/support.h
TESTS = $(check_PROGRAMS)
LOG_COMPILER = $(EMULATOR)
AM_TESTS_ENVIRONMENT = export SAMPLES=$${SAMPLES:-$(abs_srcdir)/../shared/samples} G_SLICE=always-malloc;
TEST_LIBS = tests/unit/libsupport.a tests/fake/libfake.a $(LDADD) $(CMOCKA_LIBS)

include tests/fake/automake.mk
include tests/unit/audit/automake.mk
include tests/unit/cabling/automake.mk
include tests/unit/cli/automake.mk
include tests/unit/doctor/automake.mk
include tests/unit/jobs/automake.mk
include tests/unit/model/automake.mk
include tests/unit/one/automake.mk
include tests/unit/placement/automake.mk
include tests/unit/planes/automake.mk
include tests/unit/pod/automake.mk
include tests/unit/promise/automake.mk
include tests/unit/proof/automake.mk
include tests/unit/selftest/automake.mk
include tests/unit/server/automake.mk
include tests/unit/setup/automake.mk
include tests/unit/shim/automake.mk
include tests/unit/sync/automake.mk
include tests/unit/tenant/automake.mk
include tests/unit/util/automake.mk
endif

# gcc looks in the build tree first, and takes the plain header while there is no precompiled one.
if PRECOMPILED_HEADER
PRECOMPILED = -include tests/precompiled.h
AM_CPPFLAGS += $(PRECOMPILED)
BUILT_SOURCES = tests/precompiled.h.gch
endif
CLEANFILES += tests/precompiled.h.gch
EXTRA_DIST += tests/precompiled.h

tests/precompiled.h.gch: tests/precompiled.h Makefile
	$(AM_V_GEN)$(subst $(PRECOMPILED),,$(COMPILE)) -o $@ $<

list-tests:
	@echo $(TESTS)
.PHONY: list-tests

tests_fuzz_fuzz_SOURCES = tests/fuzz/fuzz.c
tests_fuzz_fuzz_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer

EXTRA_DIST += tests/alerts.yml tests/console tests/fuzz/seeds tests/mutants tests/summary.awk package.json package-lock.json
EXTRA_DIST += lab setup.cfg tests/check-includes tests/hunt-mutants tests/conftest.py tests/integration
