report -i samples.rec
