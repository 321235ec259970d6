"""The parts of a methods section that no single analysis writes: the data and the software."""

import re
from collections.abc import Iterable

from fcdash.analyses.sample.flow import Flow
from fcdash.analyses.sample.report import describe_exclusions, format_composition
from fcdash.datasets.downloads import ABIDE_ATLASES
from fcdash.features.sample import Sample
from fcdash.formatting import format_count, format_list
from fcdash.study.model import Study
from fcdash.study.options import Options

# A BIDS entity, or the suffix of ABIDE's files.
ATLAS_PATTERN = re.compile(rf"_(?:atlas|seg)-([A-Za-z0-9]+)_|_rois_({'|'.join(ABIDE_ATLASES)})\.")
LIBRARIES = {
    "numpy": "NumPy {} [numpy]",
    "scipy": "SciPy {} [scipy]",
    "scikit-learn": "scikit-learn {} [sklearn]",
    "nilearn": "nilearn {} [nilearn]",
}


def describe_participants(study: Study, sample: Sample, flow: Flow) -> list[str]:
    """Return a sentence for each stage of exclusion, then one on the analysed sample."""
    sentences = ["The data were simulated."] if study.simulated else []
    origin = ""
    if sample.site and sample.site.n_levels > 1:
        noun = "scanner" if "scanner" in sample.site.column.casefold() else "site"
        origin = f" The scans came from {format_count(sample.site.n_levels, noun)}."
    composition = format_composition(flow)
    return [*sentences, *describe_exclusions(flow), f"The analysis included {composition}.{origin}"]


def describe_time_series(study: Study, sample: Sample) -> str:
    """Describe the atlas, length and cleaning of the analysed scans' time series, if any."""
    series = [study.series[scan] for scan in sample.scans if scan in study.series]
    if not series:
        return ""
    trs = _format_range(item.tr for item in series if item.tr)
    regions = format_count(len(study.regions), "region")
    sentences = [
        f"Time series covered {regions}{_describe_atlas(study)}.",
        f"Scans had {_format_range(item.n_volumes for item in series)} volumes"
        + (f" (TR = {trs} s)." if trs else "."),
        *_describe_cleaning(study.options),
    ]
    if censored_count := sum(item.n_censored for item in series):
        share = censored_count / sum(item.n_volumes for item in series)
        sentences.append(
            f"In all, {format_count(censored_count, 'volume')} ({share:.1%}) had been censored."
        )
    return " ".join(sentences)


def describe_software(versions: dict[str, str]) -> str:
    libraries = format_list(text.format(versions[name]) for name, text in LIBRARIES.items())
    return (
        f"Analyses were run with fcdash {versions['fcdash']} on Python {versions['python']}, "
        f"with {libraries}."
    )


def _describe_atlas(study: Study) -> str:
    """Name the atlas that all scans' file names state, or else the region table."""
    matches = map(ATLAS_PATTERN.search, study.import_summary.files.values())
    names = {match and (match[1] or ABIDE_ATLASES[match[2]]) for match in matches}
    if len(names) == 1 and (name := names.pop()):
        return f" of the {name} atlas"
    tables = [file.name for file in study.inputs if file.role == "regions" and file.sha256]
    return f", as listed in {format_list(tables)}" if tables else ""


def _describe_cleaning(options: Options) -> list[str]:
    max_fd = options.censor_fd
    dropped = format_count(options.drop_first, "volume").removeprefix("1 ")
    settings = {
        f"dropping the first {dropped}": options.drop_first,
        f"censoring volumes with framewise displacement over {max_fd} mm": max_fd,
        "removing linear trends": options.detrend,
        f"high-pass filtering at {options.high_pass} Hz": options.high_pass,
        f"low-pass filtering at {options.low_pass} Hz": options.low_pass,
        f"regressing out confounds ({', '.join(options.confounds)})": options.confounds,
    }
    steps = [step for step, is_applied in settings.items() if is_applied]
    return [f"They were cleaned by {format_list(steps, len(steps))}."] if steps else []


def _format_range(values: Iterable[float]) -> str:
    """Return "2", "2 to 3", or an empty string if there are no values."""
    distinct = sorted(set(values))
    return " to ".join(f"{end:g}" for end in dict.fromkeys(distinct[:1] + distinct[-1:]))
