# The tests of server.
