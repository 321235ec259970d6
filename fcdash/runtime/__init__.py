"""Settings, the result cache, background jobs and parallel execution."""
