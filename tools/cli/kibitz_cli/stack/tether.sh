# Leads a child's process group, and ends that group if the supervisor dies without doing so.
# Its input is a pipe that only the supervisor can write to, so `read` returns when that one is gone.
trap '' TERM HUP
read -r _
kill -s TERM 0
sleep 3
kill -s KILL 0
