dist_pkgdata_DATA = share/hook-states share/kvmrc-line share/one-fabricmanager.xml share/onefabricmanager.conf \
share/fabricmanager-nvlsm share/restrictions share/alerts.yml share/dashboard.json server/openapi.json
pkgdata_DATA = share/opennebula-fabricmanager.service
guestdir = $(pkgdatadir)/guest
dist_guest_SCRIPTS = share/guest/net-12-onefabric-rails share/guest/net-13-onefabric-imex
pkglibexec_SCRIPTS = share/enterprise-names

unitdir = $(prefix)/lib/systemd/system
unit_DATA = share/onefabric-restore.service share/onefabricd.service

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = share/completion/onefabric

man_MANS = share/onefabric.1 share/onefabric.conf.5 share/onefabricd.8 share/opennebula-fabricmanager.8
dist_doc_DATA = README.md \
	docs/acceptance.md \
	docs/api.md \
	docs/architecture.md \
	docs/cleaning.md \
	docs/commands.md \
	docs/configuration.md \
	docs/contributing.md \
	docs/daemon.md \
	docs/doctor.md \
	docs/evidence.md \
	docs/glossary.md \
	docs/infiniband.md \
	docs/install.md \
	docs/isolation.md \
	docs/jobs.md \
	docs/lab.md \
	docs/leaves.md \
	docs/links.md \
	docs/monitoring.md \
	docs/nvl72.md \
	docs/operations.md \
	docs/performance.md \
	docs/placement.md docs/planes.md \
	docs/pod.md \
	docs/pod-check.md \
	docs/proof.md \
	docs/rails.md \
	docs/service-vm.md \
	docs/setup.md \
	docs/tenants.md \
	docs/tutorial.md \
	docs/wiring.md

FILLED_IN = share/opennebula-fabricmanager.service share/onefabric-restore.service share/onefabricd.service \
	share/enterprise-names
dist_doc_DATA += docs/console.png
EXTRA_DIST += $(FILLED_IN:=.in) share/make-page
CLEANFILES = $(FILLED_IN) $(man_MANS)

$(FILLED_IN): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) share && sed -e 's|@pkglibexecdir[@]|$(pkglibexecdir)|g' \
	    -e 's|@pkgdatadir[@]|$(pkgdatadir)|g' -e 's|@prefix[@]|$(prefix)|g' \
	    -e 's|@sysconfdir[@]|$(sysconfdir)|g' -e 's|@sbindir[@]|$(sbindir)|g' $< >$@

MAKE_PAGE = $(AM_V_GEN)$(MKDIR_P) share && \
	EMULATOR=$(EMULATOR) $(srcdir)/share/make-page $(@F) $< $(docdir) >$@.tmp && mv $@.tmp $@

share/onefabric.1: cli/onefabric share/make-page
	$(MAKE_PAGE)
share/onefabric.conf.5: docs/configuration.md share/make-page
	$(MAKE_PAGE)
share/onefabricd.8: server/onefabricd share/make-page
	$(MAKE_PAGE)
share/opennebula-fabricmanager.8: service/fabricmanager share/make-page
	$(MAKE_PAGE)

install-data-hook: install-remotes
	sh share/enterprise-names add "$(DESTDIR)"

uninstall-enterprise-names: share/enterprise-names
	sh share/enterprise-names purge "$(DESTDIR)"
.PHONY: uninstall-enterprise-names
