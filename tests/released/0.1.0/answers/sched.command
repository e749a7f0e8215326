sched -i sched.rec --limit 3
