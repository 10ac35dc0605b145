import sys
from argparse import Namespace
from collections.abc import Sequence

from runner import api
from runner.api.planning import sketch
from runner.api.progress import Announcer
from runner.cli.configured import composer_for, selected, site_settings
from runner.cli.output import Output, printable
from runner.clusters.kubernetes.manifests import Object, as_yaml, gateway, manifests, rbac
from runner.clusters.service import Job, Service
from runner.config.cluster import KubernetesCluster
from runner.config.selection import Selection, naming
from runner.config.site import Site
from runner.errors import InputError
from runner.planning.plan import Plan
from runner.planning.services import upload_job
from runner.registry.registry import Registry
from runner.reports.review import plan_markdown, plan_text


def main(arguments: Namespace, output: Output) -> None:
    if not (arguments.cfg or arguments.rbac or arguments.gateway or arguments.manifests):
        review = api.plan(
            arguments.overrides,
            multirun=arguments.multirun,
            base=arguments.base,
            config_dirs=arguments.config_dir,
            on_progress=_warn,
        )
        text = plan_markdown(review) if arguments.format == "markdown" else plan_text(review, output.width)
        output.result(review.as_json(), text)
        for entry in review.submissions:
            if entry.refusal:
                raise naming(entry.name, InputError(entry.refusal.cause, entry.refusal.fix))
    elif selection := selected(arguments, output):
        objects = _objects(arguments, selection)
        output.result({"manifests": objects}, as_yaml(objects))


def _objects(arguments: Namespace, selection: Selection) -> list[Object]:
    if arguments.rbac:
        clusters = {repr(variant.config.cluster): kubernetes(variant.config) for variant in selection.variants}
        return [described for cluster in clusters.values() for described in rbac(cluster)]
    if arguments.gateway:
        site = selection.variants[0].config if selection.variants else site_settings(arguments)
        kubernetes(site)
        return gateway(site)
    folders = composer_for(arguments).folders
    plans = sketch(selection, arguments.overrides, arguments.multirun, folders, arguments.base, Announcer(_warn)).plans
    return _manifests(list(plans.values()), Registry.open(create=False).id)


def _warn(event: api.Progress) -> None:
    print(printable(event.text), file=sys.stderr)


def kubernetes(site: Site) -> KubernetesCluster:
    if not isinstance(site.cluster, KubernetesCluster):
        raise InputError(
            f"cluster={site.cluster.kind} runs processes, and has no manifests.", "Add cluster=nvidia or cluster=amd."
        )
    return site.cluster


def _manifests(plans: Sequence[Plan], registry_id: str) -> list[Object]:
    work: dict[str, Job | Service] = {}
    for plan in plans:
        kubernetes(plan.config)
        jobs = [upload_job(artifact, artifact.spec, plan.config, registry_id) for artifact in plan.artifacts]
        placed: list[Job | Service] = [*jobs, *plan.deployment(registry_id).services]
        work |= {item.name: item for item in placed if item.cluster.kind == "kubernetes"}
    for reason in dict.fromkeys(reason for plan in plans for reason in plan.unchecked):
        print(printable(f"Names and sizes are placeholders: {reason}"), file=sys.stderr)
    return [described for item in work.values() for described in manifests(item)]
