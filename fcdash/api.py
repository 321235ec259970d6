"""The public form of analyses: documented functions whose results can be saved."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from fcdash.analyses import get_analysis
from fcdash.analyses import result as analysis_result
from fcdash.errors import InputError
from fcdash.runtime.files import write_atomically
from fcdash.study import workspace
from fcdash.study.model import Study
from fcdash.validation import validate_model


class Result(analysis_result.Result):
    """The answer of an analysis.

    Attributes
    ----------
    headline : str
        The answer in a sentence; `findings` answer further questions.
    summary : dict
        JSON-ready numbers, always with ``n_scans``.
    tables, figures : dict
        Data frames and plotly figures by name, built on first use.
    notes, methods : list of str
        What was excluded or assumed, and sentences for a paper.
    """

    def __init__(self, result: analysis_result.Result) -> None:
        vars(self).update(vars(result))

    def save(
        self,
        folder: str | Path,
        figures: str | Collection[str] = (),
        *,
        width: float = 183,
        dpi: int = 300,
        data: bool = False,
    ) -> None:
        """Write the summary, tables, HTML figures, a report and recipe.json.

        Parameters
        ----------
        folder : str or Path
            The output directory. Earlier results in it are replaced; no other file is.
        figures : str or list of str
            Image formats to add, of "svg", "pdf" and "png". They need Chrome.
        width : float
            The images' width in mm.
        dpi : int
            The resolution of PNG files.
        data : bool
            Include study.fcdash, which holds every scan and the whole participants table.
        """
        # The export layer imports Jinja and kaleido, which most calls never need.
        from fcdash.export.directory import parse_figure_formats, write_results
        from fcdash.export.printing import ExportSize

        size = validate_model(ExportSize, {"width": width, "dpi": dpi})
        formats = parse_figure_formats(figures)
        write_results({"": self}, Path(folder).expanduser(), formats, size, data)

    def save_model(self, path: str | Path) -> Path:
        """Write the fitted model, for `fcdash.apply_model`. It holds no participant's data.

        Parameters
        ----------
        path : str or Path
            The suffix ".fcmodel" is added if it is missing.

        Returns
        -------
        Path
        """
        if self.model_factory is None:
            raise InputError(
                f"{self.analysis} has no model to save; classify, predict_outcome and "
                "find_clusters do."
            )
        suffix = analysis_result.MODEL_SUFFIX
        file = Path(str(path).removesuffix(suffix) + suffix).expanduser()
        content = self.model_factory()
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, content)
        return file


def open_study(
    study_id: str, where: Mapping[str, Any] | None = None, ranges: Mapping[str, Any] | None = None
) -> Study:
    """Open a study of the dashboard's workspace.

    Parameters
    ----------
    study_id : str
        The value of ``study=`` in the dashboard's URL.
    where : dict, optional
        Keep only the scans with these values in these columns.
    ranges : dict, optional
        Keep only the scans within (low, high) in these numeric columns; None is open.

    Returns
    -------
    Study
    """
    return workspace.open_study(study_id, where, ranges).create_snapshot()


@cache
def build_function(name: str) -> Callable[..., Result]:
    """Return the analysis `name` as a function with its keywords in the signature and docstring."""
    analysis = get_analysis(name)
    fields = analysis.parameters.model_fields

    def run_analysis(study: Study, **keywords: Any) -> Result:
        return Result(analysis(study, **keywords))

    description, heading, returns = analysis.docstring.partition("Returns\n-------")
    lines = [description.strip(), "", "Parameters", "----------", "study : Study"]
    lines.append("    From `fcdash.load`, `fcdash.demo` or `fcdash.open_study`.")
    lines += [_document_keyword(keyword, field) for keyword, field in fields.items()]
    run_analysis.__doc__ = "\n".join([*lines, "", heading + returns]).strip()
    run_analysis.__name__ = run_analysis.__qualname__ = name
    run_analysis.__module__ = "fcdash"
    parameters = [inspect.Parameter("study", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    parameters += [
        inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for keyword, field in fields.items()
    ]
    vars(run_analysis)["__signature__"] = inspect.Signature(parameters)
    return run_analysis


def _document_keyword(keyword: str, field: FieldInfo) -> str:
    kind = _format_type(field.annotation)
    return f"{keyword} : {kind}, default={field.default!r}\n    {field.description}"


def _format_type(annotation: Any) -> str:
    annotation = getattr(annotation, "__value__", annotation)  # a `type` alias
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return f"{{{', '.join(map(repr, arguments))}}}"
    if origin is Annotated:
        return _format_type(arguments[0])
    if origin is UnionType:
        return " or ".join(_format_type(option) for option in arguments if option is not NoneType)
    if origin is tuple:
        return f"list of {_format_type(arguments[0])}"
    return (origin or annotation).__name__
