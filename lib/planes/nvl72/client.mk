# How a domain is described and reached.
lib_libonefabric_a_SOURCES += \
	lib/planes/nvl72/credentials.c lib/planes/nvl72/credentials.h \
	lib/planes/nvl72/domains.c lib/planes/nvl72/domains.h \
	lib/planes/nvl72/grpc.c lib/planes/nvl72/grpc.h \
	lib/planes/nvl72/grpc_http.c lib/planes/nvl72/grpc_http.h \
	lib/planes/nvl72/nmxc.c lib/planes/nvl72/nmxc.h \
	lib/planes/nvl72/nmxc_codes.c lib/planes/nvl72/nmxc_codes.h \
	lib/planes/nvl72/nmxc_session.c lib/planes/nvl72/nmxc_session.h \
	lib/planes/nvl72/nmxc_state.c lib/planes/nvl72/nmxc_state.h \
	lib/planes/nvl72/registry.c lib/planes/nvl72/registry.h \
	lib/planes/nvl72/registry_answer.c lib/planes/nvl72/registry_answer.h \
	lib/planes/nvl72/setup.c lib/planes/nvl72/setup.h

nodist_lib_libonefabric_a_SOURCES = lib/planes/nvl72/nmxc.pb-c.c lib/planes/nvl72/nmxc.pb-c.h
EXTRA_DIST += lib/planes/nvl72/nmxc.proto
MOSTLYCLEANFILES = $(nodist_lib_libonefabric_a_SOURCES)

# One run makes both files.
%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/$*.proto

# BUILT_SOURCES would serve only 'all', 'check' and 'install'.
compile-flags $(patsubst %,lib/planes/nvl72/%.$(OBJEXT),nmxc nmxc_session nmxc_state): lib/planes/nvl72/nmxc.pb-c.h
