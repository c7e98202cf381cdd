lib_libonefabric_a_SOURCES += \
	lib/planes/ethernet/adopt.c \
	lib/planes/ethernet/bridge.c lib/planes/ethernet/bridge.h \
	lib/planes/ethernet/cli.c \
	lib/planes/ethernet/discover.c \
	lib/planes/ethernet/edits.c lib/planes/ethernet/edits.h \
	lib/planes/ethernet/evidence.c lib/planes/ethernet/evidence.h \
	lib/planes/ethernet/failures.c lib/planes/ethernet/failures.h \
	lib/planes/ethernet/forwarding.c lib/planes/ethernet/forwarding.h \
	lib/planes/ethernet/guest_routes.c lib/planes/ethernet/guest_routes.h \
	lib/planes/ethernet/imports.c lib/planes/ethernet/imports.h \
	lib/planes/ethernet/judge.c lib/planes/ethernet/judge.h \
	lib/planes/ethernet/kernel.c lib/planes/ethernet/kernel.h \
	lib/planes/ethernet/kernel_routes.c lib/planes/ethernet/kernel_routes.h \
	lib/planes/ethernet/kernel_rules.c lib/planes/ethernet/kernel_rules.h \
	lib/planes/ethernet/leaf.c lib/planes/ethernet/leaf.h \
	lib/planes/ethernet/link_changes.c lib/planes/ethernet/link_changes.h \
	lib/planes/ethernet/link_optics.c lib/planes/ethernet/link_optics.h \
	lib/planes/ethernet/link_ports.c lib/planes/ethernet/link_ports.h \
	lib/planes/ethernet/link_read.c \
	lib/planes/ethernet/live.c lib/planes/ethernet/live.h \
	lib/planes/ethernet/live_read.c lib/planes/ethernet/live_read.h \
	lib/planes/ethernet/networks.c lib/planes/ethernet/networks.h \
	lib/planes/ethernet/nvue.h \
	lib/planes/ethernet/numbering.c lib/planes/ethernet/numbering.h \
	lib/planes/ethernet/nvue_http.c lib/planes/ethernet/nvue_http.h \
	lib/planes/ethernet/observe.c lib/planes/ethernet/observe.h \
	lib/planes/ethernet/pace.c lib/planes/ethernet/pace.h \
	lib/planes/ethernet/patch.c lib/planes/ethernet/patch.h \
	lib/planes/ethernet/plane.c \
	lib/planes/ethernet/pod_cables.c \
	lib/planes/ethernet/pod_check.c lib/planes/ethernet/pod_check.h \
	lib/planes/ethernet/pod_essentials.c lib/planes/ethernet/pod_essentials.h \
	lib/planes/ethernet/pod_judges.h \
	lib/planes/ethernet/pod_mtus.c \
	lib/planes/ethernet/pod_ranges.c lib/planes/ethernet/pod_ranges.h \
	lib/planes/ethernet/pod_reading.c lib/planes/ethernet/pod_reading.h \
	lib/planes/ethernet/pod_report.c lib/planes/ethernet/pod_report.h \
	lib/planes/ethernet/pod_route_causes.c lib/planes/ethernet/pod_route_causes.h \
	lib/planes/ethernet/pod_routes.c \
	lib/planes/ethernet/pod_scene.c lib/planes/ethernet/pod_scene.h \
	lib/planes/ethernet/pod_sessions.c \
	lib/planes/ethernet/pod_settings.c \
	lib/planes/ethernet/pod_vnis.c \
	lib/planes/ethernet/port.c lib/planes/ethernet/port.h \
	lib/planes/ethernet/reach.c lib/planes/ethernet/reach.h \
	lib/planes/ethernet/reading.c lib/planes/ethernet/reading.h \
	lib/planes/ethernet/release.c lib/planes/ethernet/release.h \
	lib/planes/ethernet/rest.c \
	lib/planes/ethernet/revision.c lib/planes/ethernet/revision.h \
	lib/planes/ethernet/roles.c lib/planes/ethernet/roles.h \
	lib/planes/ethernet/room.c lib/planes/ethernet/room.h \
	lib/planes/ethernet/route_line.c lib/planes/ethernet/route_line.h \
	lib/planes/ethernet/route_table.c lib/planes/ethernet/route_table.h \
	lib/planes/ethernet/session.c lib/planes/ethernet/session.h \
	lib/planes/ethernet/settings.c lib/planes/ethernet/settings.h \
	lib/planes/ethernet/setup.c \
	lib/planes/ethernet/steps.h \
	lib/planes/ethernet/strays.c lib/planes/ethernet/strays.h \
	lib/planes/ethernet/switches.c lib/planes/ethernet/switches.h \
	lib/planes/ethernet/tree.c lib/planes/ethernet/tree.h \
	lib/planes/ethernet/unused.c lib/planes/ethernet/unused.h \
	lib/planes/ethernet/vlan.c lib/planes/ethernet/vlan.h \
	lib/planes/ethernet/vlan_edits.c lib/planes/ethernet/vlan_edits.h \
	lib/planes/ethernet/vlan_judge.c lib/planes/ethernet/vlan_judge.h \
	lib/planes/ethernet/vrf.c lib/planes/ethernet/vrf.h
