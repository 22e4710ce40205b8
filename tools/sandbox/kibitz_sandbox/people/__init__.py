"""The people's side of the sandbox: the API under /sandbox/ and the browser page."""
