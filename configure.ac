AC_INIT([onefabric], [0.1.0])
AC_CONFIG_SRCDIR([cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB

PKG_CHECK_MODULES([DEPS], [glib-2.0 >= 2.68 jansson >= 2.13 libxml-2.0 libssh >= 0.9 libcurl
                           libvirt libvirt-qemu smartcols libcrypto libprotobuf-c])

AC_PATH_PROG([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is required])])

PKG_CHECK_MODULES([MHD], [libmicrohttpd >= 0.9.72])

dnl Debian 12 has no pkg-config file for xmlrpc-c.
PKG_CHECK_MODULES([XMLRPC], [xmlrpc xmlrpc_util], [], [
    AC_PATH_PROG([XMLRPC_C_CONFIG], [xmlrpc-c-config])
    AS_IF([test -z "$XMLRPC_C_CONFIG"], [AC_MSG_ERROR([xmlrpc-c is required])])
    XMLRPC_CFLAGS=$("$XMLRPC_C_CONFIG" --cflags)
    XMLRPC_LIBS=$("$XMLRPC_C_CONFIG" --libs)
])

AC_CHECK_LIB([http_parser], [http_parser_execute], [DEPS_LIBS="$DEPS_LIBS -lhttp_parser"],
             [AC_MSG_ERROR([libhttp-parser is required])])

AC_CHECK_LIB([csv], [csv_init], [DEPS_LIBS="$DEPS_LIBS -lcsv"], [AC_MSG_ERROR([libcsv is required])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

dnl OpenNebula reads /etc whatever our prefix is.
AS_CASE([$prefix:$sysconfdir], [NONE:'${prefix}/etc' | /usr:'${prefix}/etc' | /usr/local:'${prefix}/etc'],
        [sysconfdir=/etc])

AC_ARG_WITH([remotesdir],
    [AS_HELP_STRING([--with-remotesdir=DIR],
                    [OpenNebula's remotes tree, or "no" to leave it to 'onefabric setup'
                     @<:@ONE_LOCATION/var/remotes, or LOCALSTATEDIR/lib/one/remotes@:>@])],
    [remotesdir=$withval],
    [remotesdir='$(if $(ONE_LOCATION),$(ONE_LOCATION)/var,$(localstatedir)/lib/one)/remotes'])
AC_SUBST([remotesdir])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan, and so nothing static])])
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'],
      [STATIC='-static -s'])
AC_SUBST([SANITIZE])
AC_SUBST([STATIC])

AC_ARG_ENABLE([precompiled-header],
    [AS_HELP_STRING([--enable-precompiled-header], [with gcc, parse the libraries' headers once; for a one-time build])])
AM_CONDITIONAL([PRECOMPILED_HEADER], [test "$enable_precompiled_header" = yes])

dnl As bash names it, since the launcher goes by that.
AC_SUBST([ARCHITECTURE], [$($CC -dumpmachine | cut -d- -f1)])

AC_ARG_VAR([EMULATOR], [in a cross build, what runs its programs for the manual pages and the tests, such as qemu-aarch64])

AC_ARG_VAR([OTHER_CC], [a cross compiler for hosts of another architecture, such as aarch64-linux-gnu-gcc])
AS_IF([test -n "$OTHER_CC"], [
    OTHER_ARCHITECTURE=$($OTHER_CC -dumpmachine | cut -d- -f1)
    AS_CASE([$OTHER_ARCHITECTURE], ['' | "$ARCHITECTURE"],
            [AC_MSG_ERROR([OTHER_CC must be a compiler for another architecture than $ARCHITECTURE])])
])
AC_SUBST([OTHER_ARCHITECTURE])
AM_CONDITIONAL([OTHER_HOSTS], [test -n "$OTHER_CC"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
