"""What can be done to artifacts, services, jobs and submissions. Each step takes its lease, and can be repeated."""
