# The tests of sync.
