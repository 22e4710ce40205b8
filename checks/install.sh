#!/usr/bin/env bash
# Installs Kibitz with plain pip, from its wheel and from a git URL, each into a fresh environment
# outside the checkout, and asks each a question through the whole stack and the trial model.
# Both are made from the last commit. Usage: checks/install.sh [wheel|git]...
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset DISCORD_TOKEN DISCORD_API_URL REDIS_URL KIBITZ_CONFIG KIBITZ_MODEL PYTHONPATH
git clone --quiet "$checkout" "$scratch/source"

check() {
    local way=$1 answer
    mkdir "$scratch/$way"
    cd "$scratch/$way"
    "${PYTHON:-python3}" -m venv venv
    export PIP_DISABLE_PIP_VERSION_CHECK=1 KIBITZ_DATA_DIR=$PWD/data
    case $way in
    wheel)
        venv/bin/pip wheel --quiet --no-deps --wheel-dir dist "$scratch/source"
        venv/bin/pip install --quiet dist/kibitz-*.whl
        ;;
    git) venv/bin/pip install --quiet "git+file://$scratch/source" ;;
    *)
        echo "Usage: $0 [wheel|git]..." >&2
        exit 2
        ;;
    esac
    venv/bin/kibitz setup --yes
    answer=$(venv/bin/kibitz chat "What is the capital of France?")
    echo "$way: $answer"
    if [[ $answer != *Paris* ]]; then
        echo "The answer should name Paris." >&2
        exit 1
    fi
}

[[ $# -gt 0 ]] || set -- wheel git
for way in "$@"; do
    check "$way"
done
