vars -x /srv/prog parse
