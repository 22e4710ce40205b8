apiVersion: v2
name: kibitz
description: An AI assistant that you can open to a large public Discord server.
version: 0.1.0
appVersion: 0.1.0
# A gateway reads its shard from the pod-index label, which came with 1.28.
kubeVersion: ">=1.28.0-0"
