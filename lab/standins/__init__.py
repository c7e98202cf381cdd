"""Programs that stand in for what cannot be installed.  They run on the lab's machines."""
