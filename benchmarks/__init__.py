"""Speed, beside the peer, in one run."""
