# Leaves and subnet managers in memory.
