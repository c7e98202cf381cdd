"""The benchmarks.  docs/performance.md has the method."""
