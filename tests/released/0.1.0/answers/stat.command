stat -e page-faults -- /srv/prog
