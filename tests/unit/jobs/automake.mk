# The tests of jobs.
