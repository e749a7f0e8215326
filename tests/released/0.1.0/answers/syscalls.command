syscalls -i syscalls.rec openat
