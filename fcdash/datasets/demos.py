"""Simulated studies, in memory or in the workspace."""

from dataclasses import replace
from typing import Any

from fcdash.datasets.simulations import DEMOS, SimulatedStudy, simulate_demo
from fcdash.io.records import Role
from fcdash.study import storage, workspace
from fcdash.study.load import group_inputs_by_role, load
from fcdash.study.model import Study
from fcdash.study.options import Options


def demo(name: str, **options: Any) -> Study:
    """Simulate a study.

    Parameters
    ----------
    name : {"subtypes", "impairment", "phantoms", "memory", "switching"}
    **options
        The import options of `fcdash.load`, such as `where`.

    Returns
    -------
    Study
    """
    simulation = simulate_demo(name)
    study = load(**_get_inputs(simulation), **{"tr": simulation.tr} | options)
    return replace(study, name=DEMOS[name].title, simulated=True, demo=name, inputs=())


def create_demo(name: str) -> str:
    """Return the ID of a simulated study in the workspace, creating it on first use."""
    study_id = f"demo-{name}"
    if name in DEMOS and storage.has_metadata(storage.get_study_directory(study_id)):
        return study_id
    simulation = simulate_demo(name)
    metadata = storage.StudyMetadata(
        id=study_id, name=DEMOS[name].title, demo=name, options=Options(tr=simulation.tr)
    )
    return workspace.import_study(metadata, _get_inputs(simulation))


def _get_inputs(simulation: SimulatedStudy) -> dict[Role, Any]:
    return group_inputs_by_role(
        simulation.series, simulation.participants, simulation.tables, simulation.regions
    )
