"""The Mermaid sub-agent: the tool `generate_mermaid`, and `/diagram`."""
