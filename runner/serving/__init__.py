"""From a request to a reply: who may ask, which submission answers, and what happens when it cannot."""
