noinst_LIBRARIES = lib/libonefabric.a
lib_libonefabric_a_SOURCES = \
	lib/audit/audit.c lib/audit/audit.h \
	lib/audit/by_hand.c lib/audit/by_hand.h \
	lib/audit/query.c lib/audit/query.h \
	lib/cabling/apply.c lib/cabling/apply.h \
	lib/cabling/discover.c lib/cabling/discover.h \
	lib/cabling/guids.c lib/cabling/guids.h \
	lib/cabling/lift.c lib/cabling/lift.h \
	lib/cabling/plan.c lib/cabling/plan.h \
	lib/cabling/row.c lib/cabling/row.h \
	lib/cabling/sheet.c lib/cabling/sheet.h \
	lib/doctor/causes.c lib/doctor/causes.h \
	lib/doctor/conclusions.c \
	lib/doctor/diagnosis.c lib/doctor/diagnosis.h \
	lib/doctor/evidence.c lib/doctor/evidence.h \
	lib/doctor/findings.c lib/doctor/findings.h \
	lib/doctor/models.c lib/doctor/models.h \
	lib/doctor/patient.c lib/doctor/patient.h \
	lib/doctor/read_dcgm.c \
	lib/doctor/read_imex.c \
	lib/doctor/read_inventory.c \
	lib/doctor/read_links.c \
	lib/doctor/read_log.c \
	lib/doctor/read_nccl.c \
	lib/doctor/read_registration.c \
	lib/doctor/read_service.c \
	lib/doctor/read_topology.c \
	lib/doctor/read_versions.c \
	lib/doctor/reader.h \
	lib/doctor/remedies.c lib/doctor/remedies.h \
	lib/doctor/sections.c lib/doctor/sections.h \
	lib/ethernet/cli.c \
	lib/ethernet/leaf.c lib/ethernet/leaf.h \
	lib/ethernet/nvue.h \
	lib/ethernet/pace.c lib/ethernet/pace.h \
	lib/ethernet/patch.c lib/ethernet/patch.h \
	lib/ethernet/plane.c lib/ethernet/plane.h \
	lib/ethernet/port.c lib/ethernet/port.h \
	lib/ethernet/rest.c \
	lib/ethernet/revision.c lib/ethernet/revision.h \
	lib/ethernet/strays.c lib/ethernet/strays.h \
	lib/ethernet/tree.c lib/ethernet/tree.h \
	lib/ethernet/visit.c lib/ethernet/visit.h \
	lib/ethernet/vlan.c lib/ethernet/vlan.h \
	lib/ethernet/vrf.c lib/ethernet/vrf.h \
	lib/infiniband/breaker.c lib/infiniband/breaker.h \
	lib/infiniband/judge.c lib/infiniband/judge.h \
	lib/infiniband/link.c lib/infiniband/link.h \
	lib/infiniband/opensm.c \
	lib/infiniband/partitions_file.c lib/infiniband/partitions_file.h \
	lib/infiniband/plane.c lib/infiniband/plane.h \
	lib/infiniband/state.c lib/infiniband/state.h \
	lib/infiniband/tools.c lib/infiniband/tools.h \
	lib/infiniband/transaction.c lib/infiniband/transaction.h \
	lib/infiniband/ufm.c lib/infiniband/ufm.h \
	lib/infiniband/ufm_client.c lib/infiniband/ufm_client.h \
	lib/model/desired.c lib/model/desired.h \
	lib/model/facts.c lib/model/facts.h \
	lib/model/guid.c lib/model/guid.h \
	lib/model/host.c lib/model/host.h \
	lib/model/maintenance.c lib/model/maintenance.h \
	lib/model/pci.c lib/model/pci.h \
	lib/model/pinning.c lib/model/pinning.h \
	lib/model/plane.h \
	lib/model/report.c lib/model/report.h \
	lib/model/request.c lib/model/request.h \
	lib/model/snapshot.c lib/model/snapshot.h \
	lib/model/states.h \
	lib/model/tenant.c lib/model/tenant.h \
	lib/model/vm.c lib/model/vm.h \
	lib/model/wiring.c lib/model/wiring.h \
	lib/nvswitch/agent.c lib/nvswitch/agent.h \
	lib/nvswitch/appliance.c lib/nvswitch/appliance.h \
	lib/nvswitch/board.c lib/nvswitch/board.h \
	lib/nvswitch/gpumap.c lib/nvswitch/gpumap.h \
	lib/nvswitch/hypervisor.c lib/nvswitch/hypervisor.h \
	lib/nvswitch/matrix.c lib/nvswitch/matrix.h \
	lib/nvswitch/partitioner.c lib/nvswitch/partitioner.h \
	lib/nvswitch/plan.c lib/nvswitch/plan.h \
	lib/nvswitch/plane.c lib/nvswitch/plane.h \
	lib/nvswitch/restore.c lib/nvswitch/restore.h \
	lib/nvswitch/routes.c lib/nvswitch/routes.h \
	lib/nvswitch/sysfs.c lib/nvswitch/sysfs.h \
	lib/nvswitch/transcript.c lib/nvswitch/transcript.h \
	lib/one/client.c lib/one/client.h \
	lib/one/devices.c lib/one/devices.h \
	lib/one/documents.c lib/one/documents.h \
	lib/one/hosts.c lib/one/hosts.h \
	lib/one/maintenance.c lib/one/maintenance.h \
	lib/one/objects.c lib/one/objects.h \
	lib/one/operations.c lib/one/operations.h \
	lib/one/parse.c lib/one/parse.h \
	lib/one/pinnings.c lib/one/pinnings.h \
	lib/one/raft.c lib/one/raft.h \
	lib/one/scheduling.c lib/one/scheduling.h \
	lib/one/tenants.c lib/one/tenants.h \
	lib/one/users.c lib/one/users.h \
	lib/one/vms.c lib/one/vms.h \
	lib/placement/capacity.c lib/placement/capacity.h \
	lib/placement/choice.c lib/placement/choice.h \
	lib/placement/exchange.c lib/placement/exchange.h \
	lib/placement/guest.c lib/placement/guest.h \
	lib/placement/job.c lib/placement/job.h \
	lib/placement/leaves.c lib/placement/leaves.h \
	lib/placement/offer.c lib/placement/offer.h \
	lib/placement/packing.c lib/placement/packing.h \
	lib/placement/repin.c lib/placement/repin.h \
	lib/placement/schedule.c lib/placement/schedule.h \
	lib/placement/site.c lib/placement/site.h \
	lib/planes/planes.c lib/planes/planes.h \
	lib/remote/protocol.c lib/remote/protocol.h \
	lib/remote/remote.c lib/remote/remote.h \
	lib/remote/starts.c lib/remote/starts.h \
	lib/repair/proof_vm.c lib/repair/proof_vm.h \
	lib/repair/repair.c lib/repair/repair.h \
	lib/repair/ward.h \
	lib/repair/ward_commands.c \
	lib/repair/ward_opennebula.c \
	lib/setup/account.c \
	lib/setup/fabrics.c \
	lib/setup/frontends.c \
	lib/setup/hosts.c \
	lib/setup/item.c \
	lib/setup/leaves.c \
	lib/setup/lines.c lib/setup/lines.h \
	lib/setup/oned.c \
	lib/setup/probes.c \
	lib/setup/remotes.c \
	lib/setup/run.h \
	lib/setup/scheduler.c \
	lib/setup/setup.c lib/setup/setup.h \
	lib/shim/action.c lib/shim/action.h \
	lib/shim/hook.c lib/shim/hook.h \
	lib/shim/host.c lib/shim/host.h \
	lib/shim/monitor.c lib/shim/monitor.h \
	lib/shim/outline.c lib/shim/outline.h \
	lib/sync/errands.c lib/sync/errands.h \
	lib/sync/event.c \
	lib/sync/grants.c lib/sync/grants.h \
	lib/sync/narrate.c lib/sync/narrate.h \
	lib/sync/pinned.c lib/sync/pinned.h \
	lib/sync/queue.c lib/sync/queue.h \
	lib/sync/release.c \
	lib/sync/remarks.c lib/sync/remarks.h \
	lib/sync/round.c lib/sync/round.h \
	lib/sync/survey.c \
	lib/sync/sync.h \
	lib/sync/tenant.c \
	lib/tenant/adopt.c lib/tenant/adopt.h \
	lib/tenant/assign.c lib/tenant/assign.h \
	lib/tenant/change.c lib/tenant/change.h \
	lib/tenant/create.c lib/tenant/create.h \
	lib/tenant/evidence.c lib/tenant/evidence.h \
	lib/tenant/numbers.c lib/tenant/numbers.h \
	lib/tenant/pkeys.c lib/tenant/pkeys.h \
	lib/tenant/vnet.c lib/tenant/vnet.h \
	lib/util/account.c lib/util/account.h \
	lib/util/deadline.h \
	lib/util/each.h \
	lib/util/error.c lib/util/error.h \
	lib/util/fabrics.c lib/util/fabrics.h \
	lib/util/file.c lib/util/file.h \
	lib/util/http.c lib/util/http.h \
	lib/util/json.c lib/util/json.h \
	lib/util/keyfile.c lib/util/keyfile.h \
	lib/util/location.c lib/util/location.h \
	lib/util/machine.c lib/util/machine.h \
	lib/util/parallel.c lib/util/parallel.h \
	lib/util/process.c lib/util/process.h \
	lib/util/program.c lib/util/program.h \
	lib/util/settings.c lib/util/settings.h \
	lib/util/ssh.c lib/util/ssh.h \
	lib/util/stream.c lib/util/stream.h \
	lib/util/table.c lib/util/table.h \
	lib/util/text.c lib/util/text.h \
	lib/util/xml.c lib/util/xml.h
