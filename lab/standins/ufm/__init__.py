"""A stand-in for NVIDIA UFM's REST API, in front of a real OpenSM."""
