from tests.support.vendors.fixtures import serve, short_pauses, stack, start

__all__ = ["serve", "short_pauses", "stack", "start"]
