check_PROGRAMS += tests/unit/cli/test_command
tests_unit_cli_test_command_LDADD = cli/libcommand.a $(TEST_LIBS)
