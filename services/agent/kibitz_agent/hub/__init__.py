"""What extensions run in: their context, their posts and their confirmations."""
