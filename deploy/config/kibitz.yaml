# Every service reads this file, and docs/reference.md lists its keys. After a change:
#   docker compose restart gateway agent render speech

#discord:
#  server_allowlist: [123456789012345678]

#defaults:
#  persona: You are the chess club's patient coach.

# These count only when .env has no KIBITZ_MODEL.
#models:
#  fast: ["anthropic:claude-haiku-4-5"]
#  deep: ["anthropic:claude-sonnet-5-5"]

# Files and folders beside this file.
#extensions: [weather.py]
