"""The pages, in the order of the header. The first is the home page."""

from importlib import import_module

from fcdash.web.page import Page

# Each entry names a page's module, or is a menu's title with the modules of its pages.
NAVIGATION: list[str | tuple[str, list[str]]] = [
    "data",
    "connectivity",
    ("Clusters", ["subtypes", "density", "hierarchy", "robustness"]),
    "statistics",
    "classification",
    "states",
    "reliability",
    ("Report", ["report", "sample"]),
]

PAGES: dict[str, Page] = {
    name: import_module(f"{__name__}.{name}").PAGE
    for entry in NAVIGATION
    for name in ([entry] if isinstance(entry, str) else entry[1])
}
