"""Stands in for NVUE on a Cumulus Linux leaf, and drives a real BGP EVPN datapath."""
