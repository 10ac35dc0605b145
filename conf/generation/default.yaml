# What the checkpoint would do under `vllm serve`.
# A key that is null is left to the request, and then to the checkpoint's generation_config.json.
temperature: null         # 0 to 2; at 0 one reply is generated, whatever best_of says
top_p: null               # above 0, up to 1
min_p: null               # 0 to 1
top_k: null               # 0 or -1 turns it off
presence_penalty: null    # -2 to 2
frequency_penalty: null   # -2 to 2
repetition_penalty: null  # above 0, up to 10; 1 turns it off
stopping_words: []        # a reply ends before the first of these
max_input_tokens: null    # old history is dropped to fit this; null: the engine's context, less room for the reply
window_step: 0.3          # the share of that window that is dropped at once, so that an engine's cache goes on working
overflow: refuse          # a system prompt or a newest message that cannot fit; cut: it is cut to fit
best_of: 1                # replies sampled, 1 to 64; the reward picks one
max_output_tokens: null   # null: as many as the engine's context has room for
