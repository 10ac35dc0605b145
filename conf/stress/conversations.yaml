# Users who each hold one growing conversation. It searches for the most users that meet the objectives.
defaults: [_shared]
profile: conversations
users: 4          # where the search starts
max_users: 1000   # set it to `users` to test that number alone
turns: 30         # of each user, in each step
think_seconds: 3  # the mean pause after a reply
precision: 0.25   # it ends when a passed and a failed number are this close
max_steps: 10
objectives:
  first_token_p95: 2
