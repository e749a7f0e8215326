list-recorders
