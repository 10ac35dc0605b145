# Prometheus's alert rules for Modelyard's gateway. They expect its scrape job to be named modelyard.
groups:
  - name: modelyard
    rules:
      - alert: ModelyardGatewayDown
        expr: up{job="modelyard"} == 0 or absent(up{job="modelyard"})
        for: 2m
        labels: {severity: critical}
        annotations:
          condition: A gateway cannot be scraped.
          summary: Prometheus cannot scrape the gateway {{ $labels.instance }}.
          description: Check that it runs, and that the scrape sends the metrics token.

      - alert: ModelyardAliasHasNoMember
        expr: max by (alias) (modelyard_alias_ready_members) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          condition: No member of an alias is deployed and ready.
          summary: The alias {{ $labels.alias }} has no member that is deployed and ready.
          description: "`modelyard status` shows its members. Run its fleet again."

      - alert: ModelyardAliasErrors
        expr: |
          sum by (alias) (rate(modelyard_alias_requests_total{status=~"5..|429"}[5m]))
            / sum by (alias) (rate(modelyard_alias_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          condition: Over 5% of an alias's requests fail, with no other member to answer.
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.alias }} fail."
          description: These failures reach users. A member's queue is full, or no member answers.

      # Only deployed submissions have modelyard_submission_ready, so a new one's load test alerts nobody.
      - alert: ModelyardSubmissionErrors
        expr: |
          sum by (submission) (rate(modelyard_requests_total{status=~"5.."}[5m]))
            / sum by (submission) (rate(modelyard_requests_total[5m])) > 0.05
            and on (submission) modelyard_submission_ready
        for: 5m
        labels: {severity: warning}
        annotations:
          condition: Over 5% of a submission's requests fail.
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.submission }} fail."
          description: See `modelyard logs {{ $labels.submission }} --engine`.

      - alert: ModelyardEngineFailing
        expr: max by (submission) (modelyard_submission_ready) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          condition: The manager finds an engine failing.
          summary: The engine of {{ $labels.submission }} is not ready.
          description: See `modelyard status {{ $labels.submission }}`.

      - alert: ModelyardRequestsQueue
        expr: |
          sum by (submission) (modelyard_waiting_requests) > 0
            and on (submission) modelyard_submission_ready
        for: 5m
        labels: {severity: warning}
        annotations:
          condition: Requests wait in the gateway.
          summary: "{{ $value }} requests wait for {{ $labels.submission }}."
          description: Give it more replicas, or a smaller share of its alias.

      - alert: ModelyardSlowFirstToken
        expr: |
          histogram_quantile(0.95, sum by (submission, le) (rate(modelyard_first_token_seconds_bucket{stream="true"}[5m]))) > 5
            and on (submission) modelyard_submission_ready
        for: 10m
        labels: {severity: warning}
        annotations:
          condition: One stream in twenty takes over 5 s to start.
          summary: One stream in twenty from {{ $labels.submission }} starts after {{ $value | humanizeDuration }} or more.
          description: Give it more replicas, or lower generation.best_of.

      - alert: ModelyardWakeFailed
        expr: sum by (submission) (increase(modelyard_wakes_total{outcome!="woke"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          condition: A submission did not wake in the last 15 minutes.
          summary: "{{ $labels.submission }} did not wake."
          description: Its engine failed to start, or no GPU was free. See `modelyard status {{ $labels.submission }}`.

      - alert: ModelyardRolloutWentBack
        expr: min by (alias, submission) (modelyard_rollout_state_seconds{state="rolled_back"}) < 3600
        labels: {severity: warning}
        annotations:
          condition: A rollout went back in the last hour.
          summary: The rollout of {{ $labels.alias }} to {{ $labels.submission }} was rolled back in the last hour.
          description: Its users are back on the earlier members. `modelyard status {{ $labels.alias }}` says why.

      - alert: ModelyardRolloutStalled
        expr: min by (alias, submission) (modelyard_rollout_state_seconds{state=~"shadowing|running"}) > 86400
        labels: {severity: warning}
        annotations:
          condition: A rollout has been at one step for a day.
          summary: The rollout of {{ $labels.alias }} has been at one step for {{ $value | humanizeDuration }}.
          description: It has too few users, or no manager runs. `modelyard status {{ $labels.alias }}` says what it waits for.

      # A member gets its share again after a minute, so the rule looks further back than that.
      - alert: ModelyardMemberTakenOut
        expr: max by (alias, submission) (max_over_time(modelyard_alias_member_taken_out[15m])) == 1
        labels: {severity: warning}
        annotations:
          condition: A member was taken out of an alias in the last 15 minutes.
          summary: "{{ $labels.submission }} was taken out of {{ $labels.alias }}."
          description: It failed or gave broken replies. `modelyard status {{ $labels.submission }}` has the reason.

      - alert: ModelyardCachedShareFell
        expr: |
          sum by (submission) (rate(modelyard_cached_input_tokens_total[15m]))
            / sum by (submission) (rate(modelyard_input_tokens_total[15m]))
          < 0.5 * (
            sum by (submission) (rate(modelyard_cached_input_tokens_total[6h]))
              / sum by (submission) (rate(modelyard_input_tokens_total[6h])) > 0.3
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          condition: The cached share is under half of that of the last six hours, if that was over 30%.
          summary: Only {{ $value | humanizePercentage }} of the input of {{ $labels.submission }} is cached, under half of the usual share.
          description: An app may have begun to change its system prompt in each request, or the engine's cache is too small for the load.

      - alert: ModelyardSplitIsWrong
        expr: max by (alias) (modelyard_live_split_alarm) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          condition: An alias's users do not match its shares.
          summary: The users of {{ $labels.alias }} do not match its shares.
          description: That traffic gives no verdict. See `modelyard live {{ $labels.alias }}`.

      - alert: ModelyardLogDropsEntries
        expr: increase(modelyard_log_entries_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          condition: The reply log has dropped an entry in the last 15 minutes.
          summary: The gateway {{ $labels.instance }} has dropped entries of the reply log.
          description: Its database is away, full or too slow. The gateway's own log has the reason.

      - alert: ModelyardRegistryAway
        expr: modelyard_registry_age_seconds > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          condition: A gateway has not read the registry for a minute.
          summary: The gateway {{ $labels.instance }} cannot read the registry.
          description: It routes by what it last read, so it does not see a deployment or a rollback.
