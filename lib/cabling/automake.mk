lib_libonefabric_a_SOURCES += \
	lib/cabling/apply.c lib/cabling/apply.h \
	lib/cabling/approve.c lib/cabling/approve.h \
	lib/cabling/lift.c lib/cabling/lift.h \
	lib/cabling/lock.c lib/cabling/lock.h \
	lib/cabling/plan.c lib/cabling/plan.h \
	lib/cabling/row.c lib/cabling/row.h \
	lib/cabling/sheet.c lib/cabling/sheet.h
