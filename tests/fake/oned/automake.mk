# oned in memory.
