"""What stands in for a name or title that is missing. The page words each in the reader's language."""

DELETED_USER = "[deleted-user]"
OPERATOR = "[operator]"
LOCAL_FILE = "[local-file]"
LIBRARY_FILM = "[library-film]"
VIDEO = "[video]"

_ENGLISH = {
    DELETED_USER: "Deleted user",
    OPERATOR: "The operator",
    LOCAL_FILE: "Local file",
    LIBRARY_FILM: "Film from the library",
    VIDEO: "Video",
}


def readable(text: str) -> str:
    """A name or title for someone who has no page to word it, as in a desktop player or a file."""
    return _ENGLISH.get(text, text)
