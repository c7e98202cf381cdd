# The tests of tenant.
