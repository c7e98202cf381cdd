# Only for tests.  A program that has these among its sources gets the dummy plane too.
DUMMY_PLANE = \
	lib/planes/dummy/device.c lib/planes/dummy/device.h \
	lib/planes/dummy/list.c \
	lib/planes/dummy/plane.c \
	lib/planes/dummy/settings.c lib/planes/dummy/settings.h
