"""Devices, and how programs are compiled for them."""
