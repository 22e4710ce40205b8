"""What the bot does unasked: it joins in on ambient channels, and keeps a monologue."""
