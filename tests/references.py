from runner.config.compose import compose
from runner.planning.planner import Planner
from runner.planning.services import upload_job

REFERENCES = ["kaniwara", "linear", "leon", "kimid", "pony", "qwen3_235b"]


def sketch(*overrides):
    return Planner(sketch=True).plan(compose(overrides).config)


def reference_work(name, *overrides):
    """The two uploader jobs, the model's service and the reward's."""
    plan = sketch(f"submission={name}", *overrides)
    jobs = [upload_job(each, each.spec, plan.config, "registry") for each in plan.artifacts]
    return [*jobs, *plan.deployment("registry").services]
