"""Benchmarks for asv, and the targets and baseline that they share with the tests."""
