lib_libonefabric_a_SOURCES += \
	lib/placement/capacity.c lib/placement/capacity.h \
	lib/placement/choice.c lib/placement/choice.h \
	lib/placement/exchange.c lib/placement/exchange.h \
	lib/placement/guest_context.c lib/placement/guest_context.h \
	lib/placement/host_work.c lib/placement/host_work.h \
	lib/placement/offer.c lib/placement/offer.h \
	lib/placement/packing.c lib/placement/packing.h \
	lib/placement/repin.c lib/placement/repin.h \
	lib/placement/repin_job.c lib/placement/repin_job.h \
	lib/placement/schedule.c lib/placement/schedule.h \
	lib/placement/site.c lib/placement/site.h
