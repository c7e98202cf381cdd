"""Stands in for OpenNebula 7.4: its XML-RPC API, its life cycle and its order of driver calls."""
