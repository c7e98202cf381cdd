SERVER_TEST_SOURCES = tests/unit/server/client.c tests/unit/server/client.h

check_PROGRAMS += tests/unit/server/test_server
tests_unit_server_test_server_SOURCES = $(SERVER_TEST_SOURCES) \
	tests/unit/server/access.c \
	tests/unit/server/background.c \
	tests/unit/server/evidence.c \
	tests/unit/server/fabrics.c \
	tests/unit/server/links.c \
	tests/unit/server/ones.c \
	tests/unit/server/operations.c \
	tests/unit/server/routes.c \
	tests/unit/server/suites.h \
	tests/unit/server/test_server.c
tests_unit_server_test_server_LDADD = server/libserver.a $(TEST_LIBS)

check_PROGRAMS += tests/unit/server/test_new_plane
tests_unit_server_test_new_plane_SOURCES = tests/unit/server/test_new_plane.c \
	$(SERVER_TEST_SOURCES) $(DUMMY_PLANE)
tests_unit_server_test_new_plane_LDADD = server/libserver.a $(TEST_LIBS)

check_PROGRAMS += tests/unit/server/test_handover
tests_unit_server_test_handover_LDADD = server/libserver.a $(TEST_LIBS)

check_PROGRAMS += tests/unit/server/test_listener
tests_unit_server_test_listener_SOURCES = tests/unit/server/test_listener.c $(SERVER_TEST_SOURCES)
tests_unit_server_test_listener_LDADD = server/libserver.a $(TEST_LIBS) $(MHD_LIBS)

check_PROGRAMS += tests/unit/server/test_watch
tests_unit_server_test_watch_SOURCES = tests/unit/server/test_watch.c $(SERVER_TEST_SOURCES)
tests_unit_server_test_watch_LDADD = server/libserver.a $(TEST_LIBS)
