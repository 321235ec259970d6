"""The participants table: its text, its column types and roles, and ID matching."""
