"""An operator's random mistakes, and what really crosses between tenants after them."""
