noinst_LIBRARIES += server/libserver.a
server_libserver_a_SOURCES = \
	server/access.c server/access.h \
	server/api.c server/api.h \
	server/background.c server/background.h \
	server/cache.c server/cache.h \
	server/call.c server/call.h \
	server/cloud_state.c server/cloud_state.h \
	server/command_line.c server/command_line.h \
	server/connections.c server/connections.h \
	server/daemon.c server/daemon.h \
	server/dispatch.c server/dispatch.h \
	server/fabrics.c server/fabrics.h \
	server/guesses.c server/guesses.h \
	server/health.c server/health.h \
	server/history.c server/history.h \
	server/hook_server.c server/hook_server.h \
	server/host_view.c server/host_view.h \
	server/job_routes.c server/job_routes.h \
	server/last_round.c server/last_round.h \
	server/limit.c server/limit.h \
	server/link_metrics.c server/link_metrics.h \
	server/link_reading.c server/link_reading.h \
	server/listener.c server/listener.h \
	server/metric_text.c server/metric_text.h \
	server/metrics.c server/metrics.h \
	server/ones_assignments.c server/ones_assignments.h \
	server/ones_changes.c server/ones_changes.h \
	server/ones_inventory.c server/ones_inventory.h \
	server/ones_operations.c server/ones_operations.h \
	server/ones_reads.c server/ones_reads.h \
	server/ones_tenants.c server/ones_tenants.h \
	server/ones_view.c server/ones_view.h \
	server/openapi.c server/openapi.h \
	server/operations.c server/operations.h \
	server/overview.c server/overview.h \
	server/records.c server/records.h \
	server/router.c server/router.h \
	server/runner.c server/runner.h \
	server/schema.c server/schema.h \
	server/server.c server/server.h \
	server/sessions.c server/sessions.h \
	server/sign_ins.c server/sign_ins.h \
	server/tenant_detail.c server/tenant_detail.h \
	server/tenant_links.c server/tenant_links.h \
	server/tenant_report.c server/tenant_report.h \
	server/values.c server/values.h \
	server/vm_why.c server/vm_why.h \
	server/worker.c server/worker.h

sbin_PROGRAMS = server/onefabricd
server_onefabricd_SOURCES = server/main.c
server_onefabricd_LDADD = server/libserver.a $(LDADD) $(MHD_LIBS)

consoledir = $(pkgdatadir)/console
dist_console_DATA = \
	server/console/index.html \
	server/console/style.css \
	server/console/icon.svg \
	server/console/activity.js \
	server/console/api.js \
	server/console/devices.js \
	server/console/dialog.js \
	server/console/dom.js \
	server/console/fabrics.js \
	server/console/findings.js \
	server/console/hosts.js \
	server/console/main.js \
	server/console/overview.js \
	server/console/planes.js \
	server/console/ports.js \
	server/console/tenants.js \
	server/console/types.js
