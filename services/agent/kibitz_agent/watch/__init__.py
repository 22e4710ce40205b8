"""What the agent tells its operator: the whole deployment's gauges, and alerts."""
