"""Calls in voice channels: the connection, who may be heard, and Opus packets in and out."""
