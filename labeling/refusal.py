class Refusal(Exception):
    """A request that the rules do not allow. The message is a sentence for the user, and nothing was stored."""
