EXTRA_PROGRAMS = bench/placement tests/fuzz/fuzz
bench_placement_SOURCES = bench/placement.c
bench_placement_LDADD = $(LDADD) -lm
CLEANFILES += $(EXTRA_PROGRAMS)
