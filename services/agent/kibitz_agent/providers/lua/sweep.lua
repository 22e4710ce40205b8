-- Ends the calls of dead workers. Each new call does so too, but a quiet bot may have none for hours.

release_lapsed()
