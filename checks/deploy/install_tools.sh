#!/usr/bin/env bash
# Puts the programs that these checks run into $1/bin, unless they are there. It needs no root.
set -euo pipefail
tools=$(realpath -m "$1")

need() {
    command -v "$1" > /dev/null || { echo "The deployment checks need $1. $2" >&2; exit 1; }
}

if [ ! -x "$tools/bin/kube-apiserver" ]; then
    need micromamba "It fetches Helm, kube-apiserver, etcd and Compose from conda-forge; see mamba.readthedocs.io."
    micromamba create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge \
        'kubernetes-helm=4' 'kubernetes-server=1.34' 'etcd=3' 'docker-compose=5'
fi

# conda-forge's Prometheus has no promtool. Debian's is unpacked and not installed, which would start a server.
if [ ! -x "$tools/bin/promtool" ]; then
    need apt-get "It fetches Prometheus and promtool. Without it, copy those two into $tools/bin."
    cd "$(mktemp -d)"
    trap 'rm -r "$PWD"' EXIT
    # Lists of its own, since the system's may be stale. Those that could be reached may do.
    mkdir -p lists/partial
    apt=(apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)")
    "${apt[@]}" update || true
    # promtool is a package of its own from Debian 13 on.
    "${apt[@]}" download '?exact-name(prometheus) | ?exact-name(promtool)'
    compgen -G '*.deb' > /dev/null || { echo "apt could not find the package prometheus." >&2; exit 1; }
    for package in *.deb; do dpkg --extract "$package" .; done
    mv usr/bin/prometheus usr/bin/promtool "$tools/bin"
fi
