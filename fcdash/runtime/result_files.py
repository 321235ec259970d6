"""Which files in a directory are results that fcdash wrote, according to its recipe.json."""

import json
from pathlib import Path
from typing import Any

RECIPE_FILE = "recipe.json"
FIGURE_SIGNATURE = b'src="plotly.min.js"', b'"showSendToCloud": false'


def list_result_files(directory: Path) -> dict[Path, str | None]:
    """Return the result files at or below `directory`, each with its SHA-256 when written.

    The hash is None where the recipe records none. Without a valid recipe the result is empty.
    """
    try:
        recipe = json.loads((directory / RECIPE_FILE).read_bytes())
        if "fcdash" not in recipe["versions"]:
            return {}
        hashes = recipe.get("files") or _infer_manifest(recipe, directory)
        paths = {directory / name: sha256 for name, sha256 in hashes.items()}
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return {}
    root = directory.resolve()
    return {
        path: sha256
        for path, sha256 in (paths | {directory / RECIPE_FILE: None}).items()
        if path.is_file() and path.resolve().is_relative_to(root)
    }


def _infer_manifest(recipe: dict[str, Any], directory: Path) -> dict[Path, str | None]:
    """List the files of a recipe from fcdash 0.1, which has no `files` field."""
    hashes: dict[Path, str | None] = {Path("report.html"): None, Path("methods.txt"): None}
    if study_file := recipe["study"]["study_file"]:
        hashes[Path(study_file["name"])] = study_file["sha256"]
    for step in recipe["steps"]:
        names = {"summary.json": None, "plotly.min.js": None} | step["tables"]
        for path in (directory / step["folder"]).glob("*.html"):
            content = path.read_bytes()
            if all(signature in content for signature in FIGURE_SIGNATURE):
                names |= {f"{path.stem}.{suffix}": None for suffix in ("html", "svg", "pdf", "png")}
        hashes |= {Path(step["folder"], name): sha256 for name, sha256 in names.items()}
    return hashes
