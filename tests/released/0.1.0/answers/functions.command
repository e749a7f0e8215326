functions -x /srv/prog parse
