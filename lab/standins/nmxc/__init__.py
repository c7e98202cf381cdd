"""Stands in for NMX-C, the controller of an NVLink domain."""
