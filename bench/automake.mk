EXTRA_PROGRAMS = bench/placement tests/fuzz/fuzz tests/replay/replay
bench_placement_SOURCES = bench/arrivals.c bench/arrivals.h bench/cloud.c bench/cloud.h bench/jobs.c bench/jobs.h \
	bench/placement.c bench/racks.c bench/racks.h
bench_placement_LDADD = $(LDADD) -lm
CLEANFILES += $(EXTRA_PROGRAMS)
