"""The gateway: it takes OpenAI's requests, and talks to an inference server in token IDs."""
