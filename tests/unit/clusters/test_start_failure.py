"""The lines have the form that vLLM gives them. `tests/vllm` fails a real start."""

from runner.clusters.cluster import start_failed

CORE = "\x1b[0;36m(EngineCore pid=7)\x1b[0m {} 12-26 20:07:25 [core.py:1803] {}"
LOG = [
    CORE.format("WARNING", "ImportError: flashinfer is not installed"),
    CORE.format("ERROR", "Traceback (most recent call last):"),
    CORE.format("ERROR", "    raise ValueError("),
    CORE.format("ERROR", "torch.OutOfMemoryError: CUDA out of memory, at https://store/model?Signature=marked"),
    *(f"(APIServer pid=1)   line {number} of its traceback" for number in range(400)),
    "(APIServer pid=1) RuntimeError: Engine core initialization failed. See root cause above.",
]


def test_the_first_error_is_shown_and_kept():
    failure = start_failed("It stopped.", "", LOG)
    assert failure.cause.endswith("first error: torch.OutOfMemoryError: CUDA out of memory, at https://store/model?***")
    assert ("CUDA out of memory" in str(failure.log), "marked" in str(failure.log)) == (True, False)


def test_a_flag_that_vllm_does_not_know_is_named():
    log = ["usage: vllm serve", "vllm: error: unrecognized arguments: --fast"]
    assert start_failed("It stopped.", "", log).cause.endswith("error: vllm: error: unrecognized arguments: --fast")


def test_with_no_error_the_last_lines_are_shown():
    assert start_failed("It stopped.", "", ["loading", "Killed"]).cause.endswith("last lines:\n  loading\n  Killed")
