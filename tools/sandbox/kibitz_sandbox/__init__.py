"""A local Discord that an unmodified bot logs in to. Start at `kibitz_sandbox.sandbox`."""

DEMO_TOKEN = "kibitz-sandbox-demo"  # no secret: it opens only the sandbox, on loopback
