"""Boots Debian's kernels under QEMU, for the tests that would disturb a real machine."""
