# Everything that goes into OpenNebula's remotes tree.  'onefabric setup' copies it from here.
treedir = $(pkglibexecdir)/remotes

actiondir = $(treedir)/onefabric
action_PROGRAMS = remotes/place

# What runs on hosts.  They reach it through the launcher.
architecturedir = $(actiondir)/$(ARCHITECTURE)
architecture_PROGRAMS = $(STATICS) remotes/request remotes/sync remotes/host/host
STATICS = remotes/gate im/kvm-probes.d/probe vnm/hooks/pre vnm/hooks/post vnm/hooks/clean
EXTRA_DIST += remotes/launcher

remotes_place_SOURCES = remotes/place.c
remotes_request_SOURCES = remotes/request.c
remotes_sync_SOURCES = remotes/sync.c
remotes_host_host_SOURCES = remotes/host/main.c
remotes_host_host_LDADD = remotes/host/libactions.a $(LDADD)
noinst_LIBRARIES += remotes/host/libactions.a
remotes_host_libactions_a_SOURCES = \
	remotes/host/actions.c remotes/host/actions.h \
	remotes/host/cleaning.c \
	remotes/host/gpumap.c \
	remotes/host/guest.c \
	remotes/host/health.c \
	remotes/host/manager.c \
	remotes/host/partitions.c \
	remotes/host/probe.c \
	remotes/host/session.c remotes/host/session.h \
	remotes/host/state.c \
	remotes/host/topology.c

schedulerdir = $(treedir)/scheduler/onefabric
dist_scheduler_SCRIPTS = remotes/scheduler/place

statehookdir = $(treedir)/hooks/onefabric
statehook_PROGRAMS = remotes/state-hook
remotes_state_hook_SOURCES = remotes/state-hook.c

remotes_gate_SOURCES = remotes/gate.c
remotes_gate_LDADD = lib/libonefabric.a
remotes_gate_LDFLAGS = $(STATIC)
im_kvm_probes_d_probe_LDADD = lib/libonefabric.a
im_kvm_probes_d_probe_LDFLAGS = $(STATIC)
vnm_hooks_pre_LDADD = lib/libonefabric.a
vnm_hooks_pre_LDFLAGS = $(STATIC)
vnm_hooks_post_LDADD = lib/libonefabric.a
vnm_hooks_post_LDFLAGS = $(STATIC)
vnm_hooks_clean_LDADD = lib/libonefabric.a
vnm_hooks_clean_LDFLAGS = $(STATIC)

# The elastic driver runs its post hooks on the front-end, where ours has no host to look at.
# The name has no dot, or run-parts would skip it.
VNM_DRIVERS = 802.1Q bridge dummy elastic fw nodeport ovswitch ovswitch_vxlan vxlan
VNM_HOOKS = $(filter-out elastic/post,$(foreach driver,$(VNM_DRIVERS),$(driver)/pre $(driver)/post $(driver)/clean))

LAUNCHERS = $(addprefix onefabric/,gate host request sync) im/kvm-probes.d/host/system/onefabric \
	$(VNM_HOOKS:%=vnm/%.d/50-onefabric)
FOR_HOSTS = $(notdir $(architecture_PROGRAMS))
REMOTES = $(FOR_HOSTS:%=onefabric/$(ARCHITECTURE)/%) $(FOR_OTHER_HOSTS:%=onefabric/$(OTHER_ARCHITECTURE)/%) \
	onefabric/place hooks/onefabric/state-hook scheduler/onefabric/place $(LAUNCHERS)

# The static programs need only a libc, so a cross compiler can make them for the other architecture.
if OTHER_HOSTS
FOR_OTHER_HOSTS = $(notdir $(STATICS))
OTHER_STATICS = $(STATICS:%=other/%)
endif
OTHER_COMPILE = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(OTHER_CC) $(DEFS) -D_GNU_SOURCE -D_FORTIFY_SOURCE=2 -I$(srcdir)/lib \
	$(filter-out $(SANITIZE),$(AM_CFLAGS)) -O2

other/shim.o: $(filter lib/shim/%,$(lib_libonefabric_a_SOURCES))
	$(OTHER_COMPILE) -r -o $@ $(filter %.c,$^)
$(STATICS:%=other/%): other/%: %.c other/shim.o
	$(OTHER_COMPILE) -static -s -o $@ $^

all-local: $(OTHER_STATICS)
clean-local:
	rm -rf other

# The launcher looks in 'host' for programs that suit a host better than those of the tree.
install-remotes: $(OTHER_STATICS)
	for file in $(OTHER_STATICS); do \
	    install -D -t "$(DESTDIR)$(actiondir)/$(OTHER_ARCHITECTURE)" "$$file" || exit 1; \
	done
	for file in $(LAUNCHERS); do \
	    install -D $(srcdir)/remotes/launcher "$(DESTDIR)$(treedir)/$$file" || exit 1; \
	done
	install -D -t "$(DESTDIR)$(pkglibexecdir)/host" $(architecture_PROGRAMS)
	cd "$(DESTDIR)$(treedir)" && for file in $(REMOTES); do \
	    [ "$(remotesdir)" = no ] || install -D "$$file" "$(DESTDIR)$(remotesdir)/$$file" || exit 1; \
	done
.PHONY: install-remotes

uninstall-local: uninstall-enterprise-names
	rm -f $(FOR_HOSTS:%="$(DESTDIR)$(pkglibexecdir)/host/%")
	for file in $(REMOTES); do \
	    rm -f "$(DESTDIR)$(treedir)/$$file"; \
	    [ "$(remotesdir)" = no ] || rm -f "$(DESTDIR)$(remotesdir)/$$file"; \
	done
