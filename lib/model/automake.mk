lib_libonefabric_a_SOURCES += \
	lib/model/attributes.h \
	lib/model/bridging.c lib/model/bridging.h \
	lib/model/catalog.c lib/model/catalog.h \
	lib/model/cause.c lib/model/cause.h \
	lib/model/classify.c lib/model/classify.h \
	lib/model/desired.c lib/model/desired.h \
	lib/model/entitlement.c lib/model/entitlement.h \
	lib/model/facts.c lib/model/facts.h \
	lib/model/gpu_condition.h \
	lib/model/host.c lib/model/host.h \
	lib/model/host_mode.h \
	lib/model/intent.c lib/model/intent.h \
	lib/model/interface.c lib/model/interface.h \
	lib/model/ip.c lib/model/ip.h \
	lib/model/ip_link.c lib/model/ip_link.h \
	lib/model/link_health.c lib/model/link_health.h \
	lib/model/link_judge.c lib/model/link_judge.h \
	lib/model/short_name.c lib/model/short_name.h \
	lib/model/link_sample.c lib/model/link_sample.h \
	lib/model/maintenance.c lib/model/maintenance.h \
	lib/model/membership.c lib/model/membership.h \
	lib/model/network.c lib/model/network.h \
	lib/model/observation.c lib/model/observation.h \
	lib/model/partition_tools.h \
	lib/model/pci.c lib/model/pci.h \
	lib/model/pinning.c lib/model/pinning.h \
	lib/model/plane.h \
	lib/model/rails.c lib/model/rails.h \
	lib/model/readings.c lib/model/readings.h \
	lib/model/refusal.c lib/model/refusal.h \
	lib/model/report.c lib/model/report.h \
	lib/model/request.c lib/model/request.h \
	lib/model/role_sheet.h \
	lib/model/room.h \
	lib/model/sharing.c lib/model/sharing.h \
	lib/model/situation.c lib/model/situation.h \
	lib/model/snapshot.c lib/model/snapshot.h \
	lib/model/states.h \
	lib/model/tenant.c lib/model/tenant.h \
	lib/model/tenant_networks.c lib/model/tenant_networks.h \
	lib/model/topology.h \
	lib/model/uncleaned.c lib/model/uncleaned.h \
	lib/model/vm.c lib/model/vm.h \
	lib/model/vnet.c lib/model/vnet.h \
	lib/model/want.c lib/model/want.h \
	lib/model/watcher.h \
	lib/model/wiring.c lib/model/wiring.h
