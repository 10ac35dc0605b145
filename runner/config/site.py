"""The sections that a site sets once, for all of its submissions."""

from runner.config.cluster import ClusterConfig
from runner.config.operations import ArenaSettings, GatewaySettings, ManagerSettings, Policy, WebhookSettings
from runner.config.served import HubSettings
from runner.config.storage import Storage
from runner.config.strict import Strict


class Site(Strict):
    """Where models are stored and served, and how they are managed there."""

    cluster: ClusterConfig
    storage: Storage
    hub: HubSettings
    gateway: GatewaySettings
    arena: ArenaSettings
    manager: ManagerSettings
    webhook: WebhookSettings

    @property
    def policy(self) -> Policy:
        return Policy.of(self.arena, self.manager.grace)
