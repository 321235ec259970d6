"""Layout components that pages share."""
