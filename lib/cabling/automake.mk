lib_libonefabric_a_SOURCES += \
	lib/cabling/apply.c lib/cabling/apply.h \
	lib/cabling/approve.c lib/cabling/approve.h \
	lib/cabling/cables.c lib/cabling/cables.h \
	lib/cabling/columns.c lib/cabling/columns.h \
	lib/cabling/directory.c lib/cabling/directory.h \
	lib/cabling/dot.c lib/cabling/dot.h \
	lib/cabling/ends.c lib/cabling/ends.h \
	lib/cabling/headings.c lib/cabling/headings.h \
	lib/cabling/lift.c lib/cabling/lift.h \
	lib/cabling/lock.c lib/cabling/lock.h \
	lib/cabling/plan.c lib/cabling/plan.h \
	lib/cabling/review.c lib/cabling/review.h \
	lib/cabling/row.c lib/cabling/row.h \
	lib/cabling/sheet.c lib/cabling/sheet.h
