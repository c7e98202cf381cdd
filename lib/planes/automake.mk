lib_libonefabric_a_SOURCES += \
	lib/planes/adopted_owner.c lib/planes/adopted_owner.h \
	lib/planes/adopter.h \
	lib/planes/enforcer.h \
	lib/planes/link_cloud.c lib/planes/link_cloud.h \
	lib/planes/link_reader.h \
	lib/planes/link_settings.c lib/planes/link_settings.h \
	lib/planes/link_ends.c lib/planes/link_ends.h \
	lib/planes/spines.c lib/planes/spines.h \
	lib/planes/link_survey.c lib/planes/link_survey.h \
	lib/planes/list.c lib/planes/list.h \
	lib/planes/list_settings.c \
	lib/planes/planes.c lib/planes/planes.h \
	lib/planes/pod_checker.h \
	lib/planes/registry.c lib/planes/registry.h \
	lib/planes/setup_steps.h \
	lib/planes/unfit_links.c lib/planes/unfit_links.h

include lib/planes/ethernet/automake.mk
include lib/planes/infiniband/automake.mk
include lib/planes/nvl72/automake.mk
include lib/planes/nvswitch/automake.mk
