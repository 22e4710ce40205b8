"""Chatting through the sandbox from a terminal."""
