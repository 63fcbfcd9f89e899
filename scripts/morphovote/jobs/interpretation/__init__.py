"""Jobs that describe what the methods learned."""
