lib_libonefabric_a_SOURCES += \
	lib/sync/admit.c lib/sync/admit.h \
	lib/sync/ahead.c lib/sync/ahead.h \
	lib/sync/away.c lib/sync/away.h \
	lib/sync/begin.c lib/sync/begin.h \
	lib/sync/blame.c lib/sync/blame.h \
	lib/sync/cleaning.c lib/sync/cleaning.h \
	lib/sync/cleaning_orders.c lib/sync/cleaning_orders.h \
	lib/sync/confirm.c lib/sync/confirm.h \
	lib/sync/confirm_plane.c \
	lib/sync/converge.c lib/sync/converge.h \
	lib/sync/event.c \
	lib/sync/grants.c lib/sync/grants.h \
	lib/sync/handover.c lib/sync/handover.h \
	lib/sync/holders.c \
	lib/sync/holdings.c lib/sync/holdings.h \
	lib/sync/hook_request.h \
	lib/sync/hooks.c lib/sync/hooks.h \
	lib/sync/incidents.c lib/sync/incidents.h \
	lib/sync/leader.c lib/sync/leader.h \
	lib/sync/locks.c lib/sync/locks.h \
	lib/sync/narrate.c lib/sync/narrate.h \
	lib/sync/pass.c lib/sync/pass.h \
	lib/sync/pinned.c lib/sync/pinned.h \
	lib/sync/queue.c lib/sync/queue.h \
	lib/sync/queue_lock.c lib/sync/queue_lock.h \
	lib/sync/queue_paths.c lib/sync/queue_paths.h \
	lib/sync/rail_planes.c lib/sync/rail_planes.h \
	lib/sync/refusal_counts.c lib/sync/refusal_counts.h \
	lib/sync/refusal_note.c lib/sync/refusal_note.h \
	lib/sync/refusals.c lib/sync/refusals.h \
	lib/sync/release.c \
	lib/sync/remarks.c lib/sync/remarks.h \
	lib/sync/retries.c lib/sync/retries.h \
	lib/sync/revoke.c lib/sync/revoke.h \
	lib/sync/round.c lib/sync/round.h \
	lib/sync/survey.c \
	lib/sync/sync.h \
	lib/sync/take_away.c \
	lib/sync/targets.c lib/sync/targets.h \
	lib/sync/tenant.c \
	lib/sync/undo.c lib/sync/undo.h
