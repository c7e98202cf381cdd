"""A simulated GPU cloud in private namespaces.  docs/lab.md says what is real in it."""
