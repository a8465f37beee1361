"""Benchmarks, experiments and reports."""
