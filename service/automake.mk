pkglibexec_PROGRAMS = service/fabricmanager
service_fabricmanager_SOURCES = \
	service/bridge.c service/bridge.h \
	service/definition.c service/definition.h \
	service/download.c service/download.h \
	service/image.c service/image.h \
	service/keeper.c service/keeper.h \
	service/main.c \
	service/nvlsm.c service/nvlsm.h \
	service/power.c service/power.h \
	service/settings.c service/settings.h
service_fabricmanager_LDADD = remotes/host/libactions.a $(LDADD)
