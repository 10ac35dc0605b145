# Chaiverse's role-play: one short line, the best of eight, from a conversation that is cut to fit.
temperature: 1.0
top_p: 1.0
min_p: 0.0
top_k: 40
presence_penalty: 0.0
frequency_penalty: 0.0
repetition_penalty: 1.0
stopping_words: ["\n"]
max_input_tokens: 1024
window_step: 0.0
overflow: cut
best_of: 8
max_output_tokens: 64
