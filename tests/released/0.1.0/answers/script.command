script -i values.rec
