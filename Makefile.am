AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/lib -I$(srcdir)/tests -DPKGDATADIR='"$(pkgdatadir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	-DBINDIR='"$(bindir)"' -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68 \
	$(patsubst -I%,-isystem %,$(DEPS_CFLAGS) $(MHD_CFLAGS) $(XMLRPC_CFLAGS))
# Hidden, or a function of ours would replace a library's of the same name (xmlrpc-c has xml_parse).
AM_CFLAGS = -fvisibility=hidden -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
	-Wmissing-prototypes -fstack-protector-strong $(WERROR) $(SANITIZE)

# Each program keeps only the libraries that its own objects call.
AM_LDFLAGS = -Wl,--as-needed
LDADD = lib/libonefabric.a $(DEPS_LIBS) $(XMLRPC_LIBS)

EXTRA_DIST = LICENSE debian dev eslint.config.js rpm tsconfig.json
AM_DISTCHECK_CONFIGURE_FLAGS = --with-remotesdir='$${localstatedir}/remotes'

compile-flags:
	@echo -std=gnu11 -DPACKAGE_STRING='"onefabric"' -DPACKAGE_VERSION='"0"' -I$(abs_srcdir)/lib -I$(abs_srcdir)/tests \
		-isystem $(abs_builddir) $(AM_CPPFLAGS)
.PHONY: compile-flags

include lib/automake.mk
include cli/automake.mk
include remotes/automake.mk
include server/automake.mk
include service/automake.mk
include share/automake.mk
include tests/automake.mk
include bench/automake.mk

# Uninstalling keeps the operator's settings.
distuninstallcheck_listfiles = find . -type f ! -path '*/etc/*' -print
