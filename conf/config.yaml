# Later entries win: a cluster file can set a site's values in any section, and a
# submission file wins over that. The command line wins over everything.
defaults:
  - _self_
  - model: default
  - quantization: fp8
  - generation: default
  - formatter: tokenizer
  - reward: default
  - evaluation: default
  - stress: smoke
  - safety: default
  - search: none
  - cluster: local
  - submission: null

# These five describe a submission. Changing them updates its record and runs nothing.
developer_uid: null    # who owns it
display_name: null     # null: the submission's id
ranking_group: single  # the submissions that it is compared with
pinned: false          # the manager never retires it
ttl: null              # such as 12h or 7d: with no vote by then, the manager retires it

storage:
  uri: null               # a folder or s3://bucket/prefix; null: artifacts/ under MODELYARD_HOME
  endpoint_url: null      # for a store that is not AWS
  pod_endpoint_url: null  # if pods reach that store at another address
  region: null            # null: AWS_REGION, or AWS_DEFAULT_REGION
  addressing_style: null  # path or virtual, for a store that needs one
  checksums: null         # true: CRC32; false: none; null: CRC32 for AWS, and MD5 with an endpoint_url
  encryption: null        # AES256 or aws:kms, for a bucket whose policy requires each upload to ask for it
  kms_key: null           # with aws:kms, the key's id; null: the bucket's

serving:
  max_model_len: 4096  # the engine's context in tokens, capped by the model's own
  dedicated: false     # true: share the engine with no other variant of this model
  adapter: merged      # shared: a LoRA adapter is loaded into one engine of its base, beside others
  max_adapters: 64     # on one such engine; further ones get a second
  adapters_per_batch: 8  # of them are on the GPU at once; requests for others wait their turn
  adapter_rank: 64     # adapters up to this rank share an engine; a larger one gets an engine for its own
  warm_swap: false     # true: a whole model takes over an engine of its shape that nobody needs, with no new start
  idle_timeout: null   # such as 15m: with no request for so long, its engines give their GPUs back until the next

hub:
  org: null            # publish quantized models here, as <org>/<name>-FP8
  private: true
  reuse: true          # take a Hub copy whose manifest records the same source files and recipe
  trust_copies: false  # true: also take one that records nothing, if its weights are in this mode

fidelity:                            # a model past any of these fails; null turns one off
  max_weight_error: 0.5              # of the worst tensor; FP8 gives about 0.03 and W4A16 0.1
  max_perplexity_ratio: 2.0          # over an unquantized submission of the same source files
  max_perplexity: 1000               # trained models score under 100, broken ones thousands
  perplexity_min_parameters: 50000000  # smaller models are test fixtures: this gate and evaluation's default ones spare them

batch:             # for sweeps and fleets
  max_parallel: 4  # variants under way at once
  max_gpus: null   # a sweep that needs more runs in waves; on cluster=local an engine counts as one
  max_rolling: 2   # services of a fleet that are replaced at once

race:             # `race=true` is short for race.enabled=true
  enabled: false  # true: a sweep's variants meet in the arena until one has won
  margin: 10      # Elo; a variant is retired once it can no longer be this much better than the leader
  entrants: null  # only so many enter, the best by their evaluation; null: all that pass their gates

webhook:
  runs: false  # true: post each run's end, with its verdict, to MODELYARD_WEBHOOK_URL

# `serve`, `reconcile` and `leaderboard` read the next four. Set a site's values in its cluster file.
gateway:
  url: null                  # the team's gateway, for a run's load test; null: the run starts its own
  max_running: 512           # requests for one submission that are at its engine
  max_waiting: 256           # and that queue behind them; the next gets HTTP 429
  wake_timeout: 900          # seconds that a request is held while its engine wakes
  request_sampling: false    # true: an OpenAI request's temperature, top_p and the like win even over what a submission sets
  max_body_bytes: 1000000
  replicas: 2                # this and the next are for `plan --gateway`
  secret: modelyard-gateway  # MODELYARD_DATABASE_URL, and MODELYARD_ADMIN_TOKEN, _CHAT_TOKEN and _METRICS_TOKEN

replies:
  keep: 30d                    # how long the reply log keeps a request's facts; null: nothing is logged
  keep_texts: null             # such as 7d: also its conversation, input and candidates; true: as long as the facts
  feedback_rate: 30000/minute  # that one replica takes from one app

arena:
  anchor: null               # the model that is rated exactly anchor_rating; null: the mean is
  anchor_rating: 1114
  min_battles: 1000          # with fewer, no rating is shown
  retire_battles: 5000       # with fewer, none is deactivated
  bar: ${arena.anchor_rating}
  keep_texts: null           # such as 30d, which true also means: a battle keeps its conversation and replies so long
  texts_mb_per_hour: 10      # further battles keep none, so that no client can fill the registry

manager:
  interval: 60  # seconds between passes
  grace: 1h     # how long an inactive submission keeps its services before it is torn down
  retention: null  # such as 90d: older logs, raw samples and battles' texts are dropped; records and votes stay
