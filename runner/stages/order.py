"""The stages of a run, in order."""

from typing import Any

from runner.stages.deploy import Deploy
from runner.stages.evaluation import Evaluate
from runner.stages.fidelity import CheckFidelity
from runner.stages.render import RenderServices
from runner.stages.safety import ScoreSafety
from runner.stages.stage import ResultStage, Stage, Subject
from runner.stages.stress import CheckUnderLoad
from runner.stages.upload import Publish, UploadModel, UploadRewardModel
from runner.stages.upload_amd import PrepareForAmd

STAGES: list[Stage] = [
    UploadModel(),
    UploadRewardModel(),
    Publish(),
    PrepareForAmd(),
    RenderServices(),
    Deploy(),
    CheckFidelity(),
    Evaluate(),
    CheckUnderLoad(),
    ScoreSafety(),
]


def result_stages(subject: Subject) -> list[ResultStage[Any]]:
    """Returns the stages that apply to the subject, and leave a result."""
    return [stage for stage in STAGES if isinstance(stage, ResultStage) and not stage.reason_to_skip(subject)]
