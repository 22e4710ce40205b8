"""`kibitz`, with one safeguard switched off. It shows that the audits can fail."""

import os
import secrets
from unittest.mock import AsyncMock, patch

from kibitz_cli.main import main
from kibitz_runtime.broker import Broker


def no_fencing():
    """A job's former owner can renew its lease, and write."""
    register = Broker.register_script

    def register_without_fences(self, script):
        script = script.replace("redis.call('HGET', key('job', id), 'owner') == token", "true")
        return register(self, script.replace("job.owner ~= token", "false"))

    return patch.object(Broker, "register_script", register_without_fences)


def no_nonce():
    return patch("kibitz_gateway.delivery.payloads.nonce", lambda *_: secrets.token_hex(12))


def no_erasure():
    return patch("kibitz_storage.lifecycle.DataLifecycle.erase", AsyncMock())


SAFEGUARDS = {"fencing": no_fencing, "nonce": no_nonce, "erasure": no_erasure}

if __name__ == "__main__":
    with SAFEGUARDS[os.environ["WITHOUT"]]():
        main()
