#!/bin/sh
# Starts Redis with a password that is made on the first start. Kibitz's services work in the same
# folder, and find the password in its .env file.
set -eu
cd /run/kibitz
[ -s password ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > password
echo "REDIS_URL=redis://:$(cat password)@redis:6379" > .env

cd /data
exec docker-entrypoint.sh redis-server --requirepass "$(cat /run/kibitz/password)" "$@"
