"""The pages and the routes for administrators. They get all that they show from `runner.api`."""
