{
 "overrides": [
  "reward=likelihood",
  "safety=none",
  "stress.requests=3",
  "generation.max_input_tokens=96",
  "generation.max_output_tokens=8",
  "generation.best_of=2",
  "evaluation.replies=1",
  "evaluation.conversations=held-out.jsonl",
  "evaluation.replies=4",
  "arena.min_battles=10",
  "developer_uid=ada",
  "batch.max_parallel=1"
 ],
 "submissions": [
  {
   "name": "stable",
   "model.repo": "/tmp/modelyard-format-2/models/folder-chat",
   "overrides": [
    "safety=judge",
    "safety.url=http://judge.invalid/v1",
    "safety.conversations=8",
    "serving.idle_timeout=1s",
    "pinned=true",
    "display_name=Stable"
   ]
  },
  {
   "name": "canary",
   "model.repo": "/tmp/modelyard-format-2/models/adapter-chat",
   "overrides": [
    "formatter=chatml",
    "serving.adapter=shared",
    "evaluation.baseline=chat",
    "evaluation.control_length=false",
    "evaluation.max_loss_increase=5"
   ]
  },
  {
   "name": "rewarded",
   "model.repo": "example/hub-chat",
   "overrides": [
    "quantization=none",
    "reward=default",
    "reward.repo=/tmp/modelyard-format-2/models/reward"
   ]
  }
 ],
 "aliases": {
  "chat": {
   "stable": 3,
   "canary": 1
  }
 }
}
