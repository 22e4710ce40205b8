from tests.conftest import broker, redis_server
from tests.support.vendors.fixtures import stack, start

__all__ = ["broker", "redis_server", "stack", "start"]
