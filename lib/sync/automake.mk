lib_libonefabric_a_SOURCES += \
	lib/sync/errands.c lib/sync/errands.h \
	lib/sync/event.c \
	lib/sync/grants.c lib/sync/grants.h \
	lib/sync/narrate.c lib/sync/narrate.h \
	lib/sync/pinned.c lib/sync/pinned.h \
	lib/sync/queue.c lib/sync/queue.h \
	lib/sync/release.c \
	lib/sync/remarks.c lib/sync/remarks.h \
	lib/sync/revoke.c lib/sync/revoke.h \
	lib/sync/round.c lib/sync/round.h \
	lib/sync/survey.c \
	lib/sync/sync.h \
	lib/sync/take_away.c \
	lib/sync/tenant.c
