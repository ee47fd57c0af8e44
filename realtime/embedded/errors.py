class EmbeddedError(Exception):
    """The embedded servers cannot run. The message is for the user, and says what to do."""


class FolderInUse(EmbeddedError):
    """Another process owns the data folder."""
