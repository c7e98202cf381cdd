# Whole jobs, which the command and the daemon both call.
