# The tests of promise.
