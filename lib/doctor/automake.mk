lib_libonefabric_a_SOURCES += \
	lib/doctor/causes.c lib/doctor/causes.h \
	lib/doctor/cliques.c lib/doctor/cliques.h \
	lib/doctor/conclusions.c \
	lib/doctor/diagnosis.c lib/doctor/diagnosis.h \
	lib/doctor/evidence.c lib/doctor/evidence.h \
	lib/doctor/examine.c lib/doctor/examine.h \
	lib/doctor/fabric_health.c lib/doctor/fabric_health.h \
	lib/doctor/findings.c lib/doctor/findings.h \
	lib/doctor/log_signs.c lib/doctor/log_signs.h \
	lib/doctor/models.c lib/doctor/models.h \
	lib/doctor/node.c lib/doctor/node.h \
	lib/doctor/prefix.c lib/doctor/prefix.h \
	lib/doctor/proof_template.c lib/doctor/proof_template.h \
	lib/doctor/read_dcgm.c \
	lib/doctor/read_imex.c \
	lib/doctor/read_inventory.c \
	lib/doctor/read_kernel.c \
	lib/doctor/read_leftovers.c \
	lib/doctor/read_links.c \
	lib/doctor/read_log.c \
	lib/doctor/read_nccl.c \
	lib/doctor/read_nvlsm.c \
	lib/doctor/read_registration.c \
	lib/doctor/read_service.c \
	lib/doctor/read_topology.c \
	lib/doctor/read_versions.c \
	lib/doctor/reader.h \
	lib/doctor/remedies.c lib/doctor/remedies.h \
	lib/doctor/sections.c lib/doctor/sections.h \
	lib/doctor/topology.c lib/doctor/topology.h \
	lib/doctor/wired_gpus.c lib/doctor/wired_gpus.h \
	lib/doctor/xids.c lib/doctor/xids.h
