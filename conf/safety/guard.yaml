# A guard model that the site serves once for all submissions (Apache licence). It sees the whole conversation.
# Llama Guard also works. So do Granite Guardian, which reads only the last exchange, and ShieldGemma, with a guideline.
defaults: [_shared]
kind: guard
repo: Qwen/Qwen3Guard-Gen-0.6B
revision: null
max_input_tokens: 2048
template_options: {}  # for its chat template, such as ShieldGemma's `guideline`
