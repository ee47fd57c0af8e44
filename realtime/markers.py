"""What stands in for a name or title that is missing. The page words each in the reader's language."""

DELETED_USER = "[deleted-user]"
OPERATOR = "[operator]"
LOCAL_FILE = "[local-file]"
LIBRARY_FILM = "[library-film]"
VIDEO = "[video]"
