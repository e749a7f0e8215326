lock -i lock.rec --limit 3
