"""Results as files: tables, images, reports, and the recipes that reproduce them."""
