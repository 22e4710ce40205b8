"""The extensions that come with Kibitz. They register through the same API as any other."""
