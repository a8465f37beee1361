"""Errors, settings, files and hardware: what everything else stands on."""
