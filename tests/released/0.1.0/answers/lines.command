lines parse --hits -x /srv/prog -i lines.rec
