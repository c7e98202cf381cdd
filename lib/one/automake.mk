lib_libonefabric_a_SOURCES += \
	lib/one/approvals.c lib/one/approvals.h \
	lib/one/client.c lib/one/client.h \
	lib/one/devices.c lib/one/devices.h \
	lib/one/digests.c lib/one/digests.h \
	lib/one/documents.c lib/one/documents.h \
	lib/one/endpoint.c lib/one/endpoint.h \
	lib/one/hosts.c lib/one/hosts.h \
	lib/one/maintenance.c lib/one/maintenance.h \
	lib/one/mending.c lib/one/mending.h \
	lib/one/objects.c lib/one/objects.h \
	lib/one/operations.c lib/one/operations.h \
	lib/one/parse.c lib/one/parse.h \
	lib/one/parse_topology.c \
	lib/one/parse_vnet.c \
	lib/one/pinnings.c lib/one/pinnings.h \
	lib/one/pool.c lib/one/pool.h \
	lib/one/raft.c lib/one/raft.h \
	lib/one/refusals.c lib/one/refusals.h \
	lib/one/runs.c lib/one/runs.h \
	lib/one/scheduling.c lib/one/scheduling.h \
	lib/one/snapshot.c lib/one/snapshot.h \
	lib/one/stock_input.c lib/one/stock_input.h \
	lib/one/tenants.c lib/one/tenants.h \
	lib/one/tickets.c lib/one/tickets.h \
	lib/one/transport.c lib/one/transport.h \
	lib/one/users.c lib/one/users.h \
	lib/one/vms.c lib/one/vms.h \
	lib/one/vnets.c lib/one/vnets.h \
	lib/one/xmlrpc.c lib/one/xmlrpc.h \
	lib/one/zone_endpoint.c
