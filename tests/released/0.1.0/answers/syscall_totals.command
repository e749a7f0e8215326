syscalls -i syscalls.rec --summary --faults
