sbin_PROGRAMS = server/onefabricd
server_onefabricd_SOURCES = \
	server/access.c server/access.h \
	server/api.c server/api.h \
	server/cache.c server/cache.h \
	server/commands.c server/commands.h \
	server/fabrics.c server/fabrics.h \
	server/health.c server/health.h \
	server/listener.c server/listener.h \
	server/main.c \
	server/ones.h \
	server/ones_changes.c \
	server/ones_reads.c \
	server/operations.c server/operations.h \
	server/picture.c server/picture.h \
	server/records.c server/records.h \
	server/router.c server/router.h \
	server/schema.c server/schema.h \
	server/server.c server/server.h \
	server/watch.c server/watch.h
server_onefabricd_LDADD = $(LDADD) $(MHD_LIBS)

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
	server/console/ports.js \
	server/console/tenants.js \
	server/console/types.js
