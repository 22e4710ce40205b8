#!/bin/sh
# The Redis image's own also changes to the user `redis`.
exec "$@"
