"""Measures tracerd beside perf and bpftrace. docs/performance.md gives the method."""
