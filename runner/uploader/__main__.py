"""python -m runner.uploader SPEC"""

import sys

from runner.runtime.jobs import Report, run_program
from runner.storage.folder import be_patient
from runner.uploader.spec import UploadSpec
from runner.uploader.tuning import tune_process


def work(spec: UploadSpec, report: Report) -> None:
    from runner.uploader.upload import upload

    upload(spec, report)


def warm_up() -> None:
    """Loads the slow modules while a process that was started early waits for its spec."""
    from runner.uploader import upload  # noqa: F401

    # numba would import SciPy, for linear algebra that no kernel uses. A quantizing library may need it later.
    sys.modules["scipy"] = None  # type: ignore[assignment]
    from runner.formats import rounding

    rounding.load_kernels()
    del sys.modules["scipy"]


if __name__ == "__main__":
    tune_process()
    be_patient()
    summary = "Quantizes and stores one checkpoint. Prints its progress as JSON lines."
    run_program("runner.uploader", summary, UploadSpec, work, warm_up)
