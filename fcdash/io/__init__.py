"""Sources, file formats, pipeline layouts and participants tables."""
