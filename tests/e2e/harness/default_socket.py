"""Keeps a tracectl that names no socket away from any daemon that is installed on this machine."""

# A wrapper: the rest of the command runs with an empty /run of its own.
NO_DEFAULT_DAEMON = (
    "unshare", "--mount", "sh", "-ec", 'mount -t tmpfs tmpfs /run; exec "$@"', "sh")
