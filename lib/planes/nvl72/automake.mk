lib_libonefabric_a_SOURCES += \
	lib/planes/nvl72/adopt.c \
	lib/planes/nvl72/credentials.c lib/planes/nvl72/credentials.h \
	lib/planes/nvl72/discover.c lib/planes/nvl72/discover.h \
	lib/planes/nvl72/domains.c lib/planes/nvl72/domains.h \
	lib/planes/nvl72/enforce.c \
	lib/planes/nvl72/examine.c lib/planes/nvl72/examine.h \
	lib/planes/nvl72/grpc.c lib/planes/nvl72/grpc.h \
	lib/planes/nvl72/grpc_http.c lib/planes/nvl72/grpc_http.h \
	lib/planes/nvl72/identity.c lib/planes/nvl72/identity.h \
	lib/planes/nvl72/imex.c lib/planes/nvl72/imex.h \
	lib/planes/nvl72/judge.c lib/planes/nvl72/judge.h \
	lib/planes/nvl72/last_seen.c lib/planes/nvl72/last_seen.h \
	lib/planes/nvl72/networks.c lib/planes/nvl72/networks.h \
	lib/planes/nvl72/nmxc.c lib/planes/nvl72/nmxc.h \
	lib/planes/nvl72/nmxc_codes.c lib/planes/nvl72/nmxc_codes.h \
	lib/planes/nvl72/nmxc_session.c lib/planes/nvl72/nmxc_session.h \
	lib/planes/nvl72/nmxc_state.c lib/planes/nvl72/nmxc_state.h \
	lib/planes/nvl72/observe.c lib/planes/nvl72/observe.h \
	lib/planes/nvl72/plane.c \
	lib/planes/nvl72/reading.c lib/planes/nvl72/reading.h \
	lib/planes/nvl72/registry.c lib/planes/nvl72/registry.h \
	lib/planes/nvl72/registry_answer.c lib/planes/nvl72/registry_answer.h \
	lib/planes/nvl72/roles.c lib/planes/nvl72/roles.h \
	lib/planes/nvl72/settings.c lib/planes/nvl72/settings.h \
	lib/planes/nvl72/setup.c lib/planes/nvl72/setup.h \
	lib/planes/nvl72/sheet.c lib/planes/nvl72/sheet.h \
	lib/planes/nvl72/steps.h \
	lib/planes/nvl72/strays.c lib/planes/nvl72/strays.h \
	lib/planes/nvl72/transaction.c lib/planes/nvl72/transaction.h \
	lib/planes/nvl72/watch.c lib/planes/nvl72/watch.h

nodist_lib_libonefabric_a_SOURCES = lib/planes/nvl72/nmxc.pb-c.c lib/planes/nvl72/nmxc.pb-c.h
EXTRA_DIST += lib/planes/nvl72/nmxc.proto
MOSTLYCLEANFILES = $(nodist_lib_libonefabric_a_SOURCES)

# One run makes both files.
%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/$*.proto

# BUILT_SOURCES would serve only 'all', 'check' and 'install'.
compile-flags $(patsubst %,lib/planes/nvl72/%.$(OBJEXT),nmxc nmxc_session nmxc_state): lib/planes/nvl72/nmxc.pb-c.h
