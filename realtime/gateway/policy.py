"""What browsers are told that they may do with the server's replies."""

# Media may come from anywhere, and streaming players fetch it with scripts. Code comes only from the server,
# apart from YouTube's player.
_CONTENT_SECURITY_POLICY = {
    "default-src": "'none'",
    "script-src": "'self' https://www.youtube.com",
    "style-src": "'self'",
    "img-src": "'self' data: https://i.ytimg.com",
    "media-src": "http: https: blob:",
    "connect-src": "'self' http: https: blob:",
    "worker-src": "blob:",
    "frame-src": "https://www.youtube.com https://www.youtube-nocookie.com",
    "base-uri": "'self'",
    "form-action": "'self'",
    "frame-ancestors": "'none'",
}

SECURITY_HEADERS = {
    "Content-Security-Policy": "; ".join(
        f"{name} {value}" for name, value in _CONTENT_SECURITY_POLICY.items()
    ),
    "X-Content-Type-Options": "nosniff",
    # Media hosts never learn which room is watching.
    "Referrer-Policy": "strict-origin",
}
