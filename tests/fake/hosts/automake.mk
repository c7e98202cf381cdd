# Hosts in memory.
