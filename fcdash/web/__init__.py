"""The dashboard: layout, routes and access control. Analyses do all the computation."""
