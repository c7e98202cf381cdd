noinst_LIBRARIES = lib/libonefabric.a
lib_libonefabric_a_SOURCES =

include lib/audit/automake.mk
include lib/cabling/automake.mk
include lib/cleaner/automake.mk
include lib/doctor/automake.mk
include lib/jobs/automake.mk
include lib/model/automake.mk
include lib/one/automake.mk
include lib/placement/automake.mk
include lib/planes/automake.mk
include lib/pod/automake.mk
include lib/proof/automake.mk
include lib/remote/automake.mk
include lib/repair/automake.mk
include lib/selftest/automake.mk
include lib/setup/automake.mk
include lib/shim/automake.mk
include lib/sync/automake.mk
include lib/tenant/automake.mk
include lib/util/automake.mk
include lib/watch/automake.mk
